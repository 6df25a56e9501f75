import { UnfoldVertical } from "lucide-react";
import { type CSSProperties, type ReactNode, useCallback, useMemo, useState } from "react";
import {
  type ChangeData,
  Decoration,
  Diff,
  type GutterOptions,
  getChangeKey,
  Hunk,
  type HunkData,
} from "react-diff-view";
import { Button } from "../design/Button";
import { Fold } from "../design/Fold";
import { Code } from "../text/Code";
import { count, revealed } from "../text/format";
import { languageOf } from "../text/highlight";
import {
  firstLines,
  hunksOf,
  LONGEST_LINE,
  lineFor,
  linesOf,
  numberOn,
  quoteOf,
  readable,
  textOf,
} from "./hunks";
import { stepWithArrows } from "./screen";
import { tokensOf } from "./tokens";
import type { Commenting, File, Mark } from "./types";

export const FIRST_LINES = 400;
const MORE_LINES = 1000;
const TYPES = { added: "add", deleted: "delete", modified: "modify", renamed: "rename" } as const;

type Props = {
  file: File;
  split: boolean;
  marks?: Mark[];
  commenting?: Commenting;
  /** Shows more of the lines around each change. */
  widen: () => void;
  /** It was asked for with more context, which must not push its changes out of sight. */
  isWidened: boolean;
};

export function Marks({ marks }: { marks: Mark[] }) {
  return marks.map(({ id, node }) => (
    <div key={id} className="line-mark" data-mark={id} tabIndex={-1}>
      {node}
    </div>
  ));
}

function LongLine({ text }: { text: string }) {
  const summary = `The line above has ${count(text.length, "character")}. Show it whole`;
  return (
    <Fold className="long-line" summary={<span className="muted small">{summary}</span>}>
      <Code text={text} />
    </Fold>
  );
}

function widgetsOf(lines: ChangeData[], marksAt: Map<ChangeData | undefined, Mark[]>) {
  const widgets: Record<string, ReactNode> = {};
  for (const change of lines) {
    const [text, marks = []] = [textOf(change), marksAt.get(change)];
    if (text.length <= LONGEST_LINE && !marks.length) continue;
    widgets[getChangeKey(change)] = (
      <>
        {text.length > LONGEST_LINE && <LongLine text={text} />}
        <Marks marks={marks} />
      </>
    );
  }
  return widgets;
}

/** A line's number is the button that comments on it. The first one takes the Tab. */
function useGutter(path: string, lines: ChangeData[], commenting?: Commenting) {
  return useCallback(
    ({ change, side, renderDefault }: GutterOptions) => {
      const sideOf = ({ type }: ChangeData) => (type === "delete" ? "old" : "new");
      if (side !== sideOf(change) || !commenting?.sides.includes(side)) return renderDefault();
      const line = numberOn(side, change);
      const first = lines.find((other) => commenting.sides.includes(sideOf(other)));
      const comment = () => {
        const whole = lines.find((other) => numberOn(side, other) === line) ?? change;
        commenting.at({ path, side, line, quote: quoteOf(whole) });
      };
      return (
        <button
          type="button"
          data-step
          tabIndex={first && getChangeKey(first) === getChangeKey(change) ? 0 : -1}
          aria-label={`Comment on ${side === "old" ? "removed " : ""}line ${line} of ${revealed(path)}`}
          onClick={comment}
        >
          {line}
        </button>
      );
    },
    [path, lines, commenting],
  );
}

function Gap({ hunk, widen }: { hunk: HunkData; widen: () => void }) {
  return (
    <Decoration>
      <button
        type="button"
        className="gap"
        title="Show more lines around each change"
        onClick={widen}
      >
        <UnfoldVertical />
        <span className="unseen">Show more lines around </span>
        <span className="truncate">{revealed(hunk.content.trimEnd())}</span>
      </button>
    </Decoration>
  );
}

export function Patch({ file, split, marks = [], commenting, widen, isWidened }: Props) {
  const { path, patch, status } = file;
  const [asked, ask] = useState(FIRST_LINES);
  const all = useMemo(() => hunksOf(patch, split), [patch, split]);
  const lines = useMemo(() => linesOf(all), [all]);
  const marksAt = Map.groupBy(marks, (mark) => lineFor(mark, lines));
  const lastMarked = lines.findLastIndex((change) => marksAt.has(change));
  const most = Math.max(asked + (isWidened ? MORE_LINES : 0), lastMarked + 4);
  const hunks = useMemo(() => readable(firstLines(all, most), patch), [all, most, patch]);
  const tokens = useMemo(() => tokensOf(hunks, languageOf(path)), [hunks, path]);
  const renderGutter = useGutter(path, lines, commenting);
  const highest = Math.max(
    0,
    ...all
      .slice(-1)
      .flatMap((last) => [last.oldStart + last.oldLines, last.newStart + last.newLines]),
  );
  const hasGap = (hunk: HunkData) => Math.max(hunk.oldStart, hunk.newStart) > 1;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the buttons inside.
    <div style={{ "--digits": String(highest).length } as CSSProperties} onKeyDown={stepWithArrows}>
      <Marks marks={marksAt.get(undefined) ?? []} />
      <Diff
        diffType={TYPES[status]}
        viewType={split ? "split" : "unified"}
        hunks={hunks}
        tokens={tokens}
        widgets={widgetsOf(lines.slice(0, most), marksAt)}
        renderGutter={renderGutter}
        optimizeSelection
      >
        {() =>
          hunks.flatMap((hunk, at) => [
            ...(hasGap(hunk) ? [<Gap key={`gap ${at}`} hunk={hunk} widen={widen} />] : []),
            <Hunk key={at} hunk={hunk} />,
          ])
        }
      </Diff>
      {lines.length > most && (
        <p className="row file-note">
          <span className="muted grow">{count(lines.length - most, "more line")} to read.</span>
          <Button onClick={() => ask(most + MORE_LINES)}>Show more</Button>
        </p>
      )}
    </div>
  );
}
