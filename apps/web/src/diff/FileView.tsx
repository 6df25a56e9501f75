import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronRight, UnfoldVertical } from "lucide-react";
import { memo, useRef, useState } from "react";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { Failure, Loading } from "../design/States";
import { revealed, sentence } from "../text/format";
import { isLockFile, sizeOf } from "./files";
import { FIRST_LINES, Marks, Patch } from "./Patch";
import { useWasNear } from "./screen";
import type { Commenting, DiffSource, File, Mark } from "./types";

const CONTEXT = { usual: 3, step: 25, whole: 1_000_000 };
const LINE_PIXELS = 20;

type BodyProps = {
  file: File;
  source: DiffSource;
  split: boolean;
  marks?: Mark[];
  commenting?: Commenting;
};

export function Counts({ additions, deletions }: Pick<File, "additions" | "deletions">) {
  if (!additions && !deletions) return null;
  return (
    <span className="counts small">
      <span className="toned" data-tone="good">
        +{additions.toLocaleString("en")}
      </span>{" "}
      <span className="toned" data-tone="bad">
        −{deletions.toLocaleString("en")}
      </span>
    </span>
  );
}

/** A file that the diff had no room for, or whose context is wanted, is fetched by itself. */
function Body({
  file: listed,
  source,
  context,
  setContext,
  ...shown
}: BodyProps & { context: number; setContext: (lines: number) => void }) {
  const { path } = listed;
  const isWidened = context > CONTEXT.usual;
  const enabled = isWidened || listed.truncated;
  const alone = useQuery({
    ...source({ path, context_lines: context }),
    enabled,
    placeholderData: keepPreviousData,
  });
  const file = (enabled && alone.data?.files.find((found) => found.path === path)) || listed;
  const widen = () => setContext(context + CONTEXT.step);
  return (
    <>
      {listed.notes?.length > 0 && <p className="file-note">{listed.notes.join(" ")}</p>}
      {file.patch ? (
        <Patch file={file} widen={widen} isWidened={isWidened} {...shown} />
      ) : (
        <Marks marks={shown.marks ?? []} />
      )}
      <Failure error={alone.error} retry={alone.refetch} />
      {alone.isLoading && <Loading />}
      {file.truncated && !alone.isLoading && (
        <p className="file-note toned" data-tone="warn">
          The rest of this file's changes is not shown. Fetch the branch to read it.
        </p>
      )}
    </>
  );
}

type Props = BodyProps & {
  open: boolean;
  setOpen: (path: string, open: boolean) => void;
  atOnce: boolean;
  viewed?: boolean;
  setViewed?: (file: File, viewed: boolean) => void;
};

/** Its lines are drawn only once it has been near the screen. */
export const FileView = memo(function FileView({
  open,
  setOpen,
  atOnce,
  viewed,
  setViewed,
  ...body
}: Props) {
  const { file, marks } = body;
  const section = useRef<HTMLDivElement>(null);
  const isDrawn = useWasNear(section) || atOnce || marks;
  const [context, setContext] = useState(CONTEXT.usual);
  const name = revealed(file.old_path ? `${file.old_path} → ${file.path}` : file.path);
  const hasContext = file.patch && ["modified", "renamed"].includes(file.status);
  const isWhole = context >= CONTEXT.whole;
  return (
    <div ref={section} className="file" data-path={file.path}>
      <div className="file-head">
        <button type="button" aria-expanded={open} onClick={() => setOpen(file.path, !open)}>
          <ChevronRight className="chevron" />
          <code>{name}</code>
        </button>
        {isLockFile(file) && <Badge>Lock file</Badge>}
        {file.status !== "modified" && <Badge>{sentence(file.status)}</Badge>}
        <Counts {...file} />
        {open && isDrawn && hasContext && (
          <Button
            look="quiet"
            icon={UnfoldVertical}
            title="Whole file"
            aria-label={`All of ${name}`}
            aria-pressed={isWhole}
            onClick={() => setContext(isWhole ? CONTEXT.usual : CONTEXT.whole)}
          />
        )}
        {setViewed && file.version && (
          <label className="viewed small">
            <input type="checkbox" checked={viewed} onChange={() => setViewed(file, !viewed)} />
            Viewed<span className="unseen"> {name}</span>
          </label>
        )}
      </div>
      {open && isDrawn && <Body {...body} context={context} setContext={setContext} />}
      {open && !isDrawn && (
        <div style={{ height: Math.min(sizeOf(file), FIRST_LINES) * LINE_PIXELS }} />
      )}
    </div>
  );
});
