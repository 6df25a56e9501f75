import type { KeyboardEvent, SyntheticEvent } from "react";

export function linesIn(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

export class Fields {
  constructor(
    readonly form: HTMLFormElement,
    private readonly data = new FormData(form),
  ) {}

  all(name: string): string[] {
    return this.data
      .getAll(name)
      .map((value) => String(value).trim())
      .filter(Boolean);
  }

  text(name: string): string {
    return this.all(name)[0] ?? "";
  }

  optional(name: string): string | null {
    return this.text(name) || null;
  }

  has(name: string): boolean {
    return this.data.has(name);
  }

  number(name: string): number | null {
    return this.text(name) ? Number(this.text(name)) : null;
  }

  lines(name: string): string[] {
    return linesIn(this.text(name));
  }
}

export function submitting(handle: (fields: Fields) => void) {
  return (event: SyntheticEvent<HTMLFormElement>) => {
    event.preventDefault();
    // React passes events up through portals, so a dialog's form would also submit its opener's.
    event.stopPropagation();
    handle(new Fields(event.currentTarget));
  };
}

/** Takes a plain Enter. A phone's keyboard has no Shift+Enter, so there Enter makes a new line. */
export function isSending(event: KeyboardEvent): boolean {
  const isPlain = event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing;
  const sends = isPlain && !matchMedia("(pointer: coarse)").matches;
  if (sends) event.preventDefault();
  return sends;
}
