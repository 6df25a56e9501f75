import "./pulls.css";
import { memo } from "react";
import type { Schemas } from "../api/types";
import { Badge } from "../design/Badge";
import { Fold } from "../design/Fold";
import { Notice } from "../design/States";
import { count, revealed, sentence } from "../text/format";
import { highlight, languageOf } from "../text/highlight";
import { linesOf } from "./patch";

type File = Schemas["FileDiff"];
export type Place = { path: string; line: number };
type Commenting = { onComment?: (place: Place) => void };

const UNFOLDED_LINES = 1500;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

const Patch = memo(function Patch({
  file: { path, patch },
  onComment,
}: { file: File } & Commenting) {
  const lines = linesOf(patch);
  if (!lines.length)
    return <p className="muted">No text to show: the file is binary, empty or only moved.</p>;
  return (
    <div className="patch mono">
      {lines.map(({ kind, text, before, after }, index) => (
        <div key={index} data-kind={kind}>
          <span className="number">{before}</span>
          {onComment && after ? (
            <button
              type="button"
              className="number"
              tabIndex={-1}
              aria-label={`Comment on line ${after} of ${path}`}
              onClick={() => onComment({ path, line: after })}
            >
              {after}
            </button>
          ) : (
            <span className="number">{after}</span>
          )}
          <span className="sign">{SIGNS[kind]}</span>
          <span className="verbatim">
            {kind === "hunk" ? revealed(text) : highlight(revealed(text), languageOf(path))}
          </span>
        </div>
      ))}
    </div>
  );
});

function FileName({ file }: { file: File }) {
  return (
    <>
      <code className="grow">
        {revealed(file.old_path ? `${file.old_path} → ${file.path}` : file.path)}
      </code>
      {file.status !== "modified" && <Badge>{sentence(file.status)}</Badge>}
      <span className="toned small" data-tone="good">
        +{file.additions}
      </span>
      <span className="toned small" data-tone="bad">
        −{file.deletions}
      </span>
    </>
  );
}

export function DiffView({ diff: { files }, onComment }: { diff: Schemas["Diff"] } & Commenting) {
  let shown = 0;
  return (
    <div className="stack tight">
      <p className="muted small">
        {count(files.length, "file")} changed.
        {onComment && " Click a line's number to comment on it."}
      </p>
      {files.map((file) => {
        shown += file.additions + file.deletions;
        return (
          <Fold
            key={file.path}
            className="file"
            open={shown <= UNFOLDED_LINES}
            summary={<FileName file={file} />}
          >
            <Patch file={file} onComment={onComment} />
            {file.truncated && (
              <Notice tone="warn">
                This change is too long to show whole. Fetch the branch to read the rest.
              </Notice>
            )}
          </Fold>
        );
      })}
    </div>
  );
}
