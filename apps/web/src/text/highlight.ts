import { type ComponentType, lazy } from "react";

export function languageOf(path: string): string {
  return path.toLowerCase().split(/[./]/).at(-1) ?? "";
}

export type Source = { code: string; language: string };

const Plain = ({ code }: Source) => code;

/** The grammars come with the first code that is shown. If they cannot, it stays plain. */
export const Highlighted = lazy<ComponentType<Source>>(() =>
  import("./grammars").then(
    (loaded) => ({ default: loaded.Highlighted }),
    () => ({ default: Plain }),
  ),
);
