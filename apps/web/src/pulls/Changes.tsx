import { useQueries } from "@tanstack/react-query";
import { type Ref, useCallback, useImperativeHandle, useMemo, useRef, useState } from "react";
import type { PullRequest } from "../api/types";
import { Button } from "../design/Button";
import { DiffView } from "../diff/DiffView";
import type { Commenting, DiffHandle, Mark, Part } from "../diff/types";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { shortCommit } from "../text/format";
import { pullDiffQuery } from "./api";
import { LineComment, LineEditor } from "./Comments";
import { type Placed, placeNow } from "./places";
import { hasEnded } from "./standing";
import type { UnsentComments } from "./unsent";

type Located = Placed & { id: string; quote: string | null };

export type ChangesHandle = { showLine: (comment: Located) => void; showTop: () => void };

type Props = {
  pull: PullRequest;
  unsent: UnsentComments;
  since: string;
  setSince: (commit: string) => void;
  finish: () => void;
  ref: Ref<ChangesHandle>;
};

/** The earlier commits that were commented on, and where their lines are now. */
function useEarlier({ id, commit }: PullRequest, comments: Placed[]) {
  const commits = [
    ...new Set(
      comments.flatMap((one) => (one.commit && one.commit !== commit ? [one.commit] : [])),
    ),
  ];
  const diffs = useQueries({
    queries: commits.map((since) => pullDiffQuery(id, { commit, since })),
  });
  const now = ({ path, ...comment }: Placed) =>
    placeNow(
      { ...comment, path: path ?? "" },
      commit,
      diffs[commits.indexOf(comment.commit ?? "")]?.data,
    );
  return { commits, now };
}

function Since({
  commits,
  since,
  setSince,
}: Pick<Props, "since" | "setSince"> & { commits: string[] }) {
  const choices = [...new Set([...commits, since])].filter(Boolean);
  if (!choices.length) return null;
  return (
    <select
      aria-label="Changes to show"
      value={since}
      onChange={({ target }) => setSince(target.value)}
    >
      <option value="">All changes</option>
      {choices.map((commit, at) => (
        <option key={commit} value={commit}>
          Since {commits.includes(commit) ? `review ${at + 1}, ` : ""}
          {shortCommit(commit)}
        </option>
      ))}
    </select>
  );
}

export function Changes({ pull, unsent, since, setSince, finish, ref }: Props) {
  const { id, commit, comments } = pull;
  const mayComment = reaches(useProject().role, "developer") && !hasEnded(pull);
  const [newest, setNewest] = useState<string>();
  const [section, diff] = [useRef<HTMLElement>(null), useRef<DiffHandle>(null)];
  const { commits, now } = useEarlier(pull, [...comments, ...unsent.all]);
  const source = useCallback(
    (part?: Part) => pullDiffQuery(id, { commit, ...(since ? { since } : {}), ...part }),
    [id, commit, since],
  );
  const { add } = unsent;
  const commenting = useMemo(
    (): Commenting => ({
      // Beside an earlier commit, the removed lines are not the base's.
      sides: since ? ["new"] : ["old", "new"],
      at: (place) => {
        const comment = {
          ...place,
          commit,
          text: "",
          id: crypto.getRandomValues(new Uint32Array(2)).join("-"),
        };
        setNewest(comment.id);
        add(comment);
      },
    }),
    [add, commit, since],
  );
  useImperativeHandle(ref, () => ({
    showLine: (comment) => diff.current?.show(now(comment).path, comment.id),
    showTop: () => section.current?.focus(),
  }));

  const marks = new Map<string, Mark[]>();
  const mark = (comment: Located, node: Mark["node"]) => {
    const [{ path, line }, side] = [now(comment), comment.side ?? "new"];
    const here = {
      id: comment.id,
      side,
      line: since && side === "old" ? null : line,
      quote: comment.quote,
      node,
    };
    marks.set(path, [...(marks.get(path) ?? []), here]);
  };
  for (const comment of comments)
    mark(comment, <LineComment comment={comment} outdated={now(comment).outdated} />);
  for (const comment of mayComment ? unsent.all : [])
    mark(
      comment,
      <LineEditor
        {...{ comment, unsent, finish }}
        isNew={comment.id === newest && !comment.text}
      />,
    );

  return (
    <section ref={section} className="pull-changes" aria-label="Changes" tabIndex={-1}>
      <DiffView
        ref={diff}
        source={source}
        marks={marks}
        reviewOf={id}
        commenting={mayComment ? commenting : undefined}
      >
        <Since commits={commits} since={since} setSince={setSince} />
        {mayComment && (
          <Button look={unsent.written.length ? "primary" : undefined} onClick={finish}>
            Review{unsent.written.length > 0 && ` (${unsent.written.length})`}…
          </Button>
        )}
      </DiffView>
    </section>
  );
}
