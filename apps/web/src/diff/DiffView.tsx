import "react-diff-view/style/index.css";
import "./diff.css";
import { useQuery } from "@tanstack/react-query";
import { ChevronsDownUp, ChevronsUpDown, Columns2, ListTree } from "lucide-react";
import {
  type ReactNode,
  type Ref,
  useCallback,
  useImperativeHandle,
  useMemo,
  useRef,
  useState,
} from "react";
import { flushSync } from "react-dom";
import { Button } from "../design/Button";
import { Loaded } from "../design/States";
import { count } from "../text/format";
import { useFolding, useSplit } from "./choices";
import { FileTree } from "./FileTree";
import { Counts, FileView } from "./FileView";
import { drawnAtOnce } from "./files";
import { useIsWider } from "./screen";
import type { Commenting, DiffHandle, DiffSource, File, Mark } from "./types";

const PIXELS_FOR = { twoSides: 680, tree: 960 };
const NO_FILES: File[] = [];

type Props = {
  /** Keep it the same from one render to the next, or every file is drawn again. */
  source: DiffSource;
  marks?: Map<string, Mark[]>;
  commenting?: Commenting;
  /** Lets files be ticked as viewed, and names what the ticks belong to. */
  reviewOf?: string;
  /** More for the toolbar. */
  children?: ReactNode;
  ref?: Ref<DiffHandle>;
};

function Totals({ files, viewed }: { files: File[]; viewed: number }) {
  const sum = (of: "additions" | "deletions") => files.reduce((all, file) => all + file[of], 0);
  return (
    <p className="grow totals">
      <strong>{count(files.length, "file")} changed</strong>{" "}
      <Counts additions={sum("additions")} deletions={sum("deletions")} />{" "}
      {viewed > 0 && <span className="muted small">{viewed} viewed</span>}
    </p>
  );
}

function scrollTo(frame: HTMLElement | null, path: string, markId = "") {
  const file = frame?.querySelector(`[data-path="${CSS.escape(path)}"]`);
  const mark = file?.querySelector<HTMLElement>(`[data-mark="${CSS.escape(markId)}"]`);
  (mark ?? file)?.scrollIntoView({ block: mark ? "center" : "start" });
  (mark ?? file?.querySelector("button"))?.focus({ preventScroll: true });
}

export function DiffView({ source, marks, commenting, reviewOf, children, ref }: Props) {
  const query = useQuery(source());
  const all = query.data?.files ?? NO_FILES;
  const frame = useRef<HTMLDivElement>(null);
  const [isWide, canSplit] = [
    useIsWider(frame, PIXELS_FOR.tree),
    useIsWider(frame, PIXELS_FOR.twoSides),
  ];
  const [split, setSplit] = useSplit();
  const [wantsTree, setTree] = useState<boolean>();
  const [filter, setFilter] = useState("");
  const { isOpen, setOpen, setAll, isViewed, setViewed } = useFolding(reviewOf);
  const hasTree = all.length > 1 && (wantsTree ?? isWide);
  const wanted = hasTree ? filter.trim().toLowerCase() : "";
  const files = useMemo(
    () => all.filter(({ path }) => path.toLowerCase().includes(wanted)),
    [all, wanted],
  );
  const atOnce = useMemo(() => drawnAtOnce(files), [files]);
  const show = useCallback(
    (path: string, markId?: string) => {
      flushSync(() => {
        setOpen(path, true);
        if (markId) setFilter("");
      });
      scrollTo(frame.current, path, markId);
    },
    [setOpen],
  );
  useImperativeHandle(ref, () => ({ show }), [show]);
  return (
    <div ref={frame} className="changes" data-wide={isWide}>
      <div className="row toolbar">
        {all.length > 1 && (
          <Button
            look="quiet"
            icon={ListTree}
            title="File tree"
            aria-label="File tree"
            aria-expanded={hasTree}
            onClick={() => setTree(!hasTree)}
          />
        )}
        {query.data ? (
          <Totals files={all} viewed={all.filter(isViewed).length} />
        ) : (
          <span className="grow" />
        )}
        {all.length > 1 && (
          <span className="row">
            <Button look="quiet" icon={ChevronsUpDown} onClick={() => setAll(all, true)}>
              Expand all
            </Button>
            <Button look="quiet" icon={ChevronsDownUp} onClick={() => setAll(all, false)}>
              Fold all
            </Button>
          </span>
        )}
        {canSplit && (
          <Button
            look="quiet"
            icon={Columns2}
            aria-pressed={split}
            onClick={() => setSplit(!split)}
          >
            Side by side
          </Button>
        )}
        {children}
      </div>
      <div className="panes">
        {hasTree && (
          <div className="stack tight tree-pane">
            <input
              type="search"
              aria-label="Filter files"
              placeholder="Filter files"
              value={filter}
              onChange={({ target }) => setFilter(target.value)}
            />
            {wanted && (
              <p className="muted small" role="status">
                {files.length} of {count(all.length, "file")}
              </p>
            )}
            <FileTree files={files} show={show} />
          </div>
        )}
        <div className="stack files">
          <Loaded query={query}>
            {() =>
              files.map((file) => (
                <FileView
                  key={file.path}
                  {...{ file, source, commenting, setOpen, setViewed }}
                  split={split && canSplit}
                  marks={marks?.get(file.path)}
                  open={isOpen(file, marks?.has(file.path) ?? false)}
                  viewed={isViewed(file)}
                  atOnce={atOnce.has(file)}
                />
              ))
            }
          </Loaded>
        </div>
      </div>
    </div>
  );
}
