import "./text.css";
import { memo, Suspense } from "react";
import { revealed } from "./format";
import { Highlighted } from "./highlight";

type Props = { text: string; language?: string; whole?: boolean };

/** `whole` never scrolls: the end of a command must not hide below a fold of blank lines. */
export const Code = memo(function Code({ text, language, whole }: Props) {
  const code = revealed(text);
  return (
    <pre className={whole ? "code" : "code capped"} tabIndex={whole ? undefined : 0}>
      <Suspense fallback={code}>
        {language ? <Highlighted code={code} language={language} /> : code}
      </Suspense>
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
