import "./text.css";
import { memo } from "react";
import { revealed } from "./format";
import { highlight } from "./highlight";

type Props = { text: string; language?: string; whole?: boolean };

/** `whole` never scrolls: the end of a command must not hide below a fold of blank lines. */
export const Code = memo(function Code({ text, language, whole }: Props) {
  return (
    <pre className={whole ? "code" : "code capped"} tabIndex={whole ? undefined : 0}>
      {highlight(revealed(text), language)}
    </pre>
  );
});

export function Output({ text }: { text: string }) {
  return (
    <pre className="code capped" tabIndex={0}>
      {text || "(no output)"}
    </pre>
  );
}
