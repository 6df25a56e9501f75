import { FileText } from "lucide-react";
import { Fold } from "../design/Fold";
import { Code } from "../text/Code";
import { sentence } from "../text/format";
import { Markdown } from "../text/Markdown";

const NAMES: Record<string, string> = { ux: "UX design", rfc: "RFC" };

export function ArtifactView({
  name,
  content,
}: {
  name: string;
  content: Record<string, unknown>;
}) {
  const { version, title, markdown, ...rest } = content;
  const summary = (
    <>
      <FileText />
      <span className="grow">
        <strong>{NAMES[name] ?? sentence(name)}</strong>
        {title ? `: ${title}` : ""}
      </span>
      <span className="muted small">version {String(version)}</span>
    </>
  );
  return (
    <Fold className="artifact" summary={summary}>
      {typeof markdown === "string" ? (
        <Markdown text={markdown} />
      ) : (
        <Code text={JSON.stringify(rest, null, 2)} language="json" />
      )}
    </Fold>
  );
}
