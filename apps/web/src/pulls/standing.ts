import type { PullRequest } from "../api/types";
import { type Tone, toneOf } from "../design/tone";
import { count, sentence } from "../text/format";

type Status = Pick<PullRequest, "status" | "detail">;

export const hasEnded = ({ status }: Status) => status === "merged" || status === "closed";

/** An open pull request has a detail only when a merge of it did not happen. */
export function pullTone({ status, detail }: Status): Tone {
  return status === "open" && detail ? "warn" : toneOf(status);
}

export function pullLabel({ status, detail }: Status): string {
  return status === "open" && detail ? "Not merged" : sentence(status);
}

/** The tasks of its session whose work it lacks. */
export function missingWork({ tasks = [] }: Partial<Pick<PullRequest, "tasks">>) {
  const groups = [
    { tone: "bad", what: "blocked", statuses: ["blocked"] },
    { tone: "warn", what: "cancelled", statuses: ["cancelled"] },
    { tone: "warn", what: "unfinished", statuses: ["queued", "preparing", "working", "gating"] },
  ] as const;
  return groups.flatMap(({ tone, what, statuses }) => {
    const titles = tasks
      .filter((task) => statuses.some((status) => status === task.status))
      .map(({ title }) => `“${title}”`);
    const text = `It lacks ${count(titles.length, `${what} task`)}: ${titles.join(", ")}.`;
    return titles.length ? [{ tone, text }] : [];
  });
}

/** Why it cannot be merged now, if that is so. */
export function whyNotMergeable(pull: Status & Pick<PullRequest, "base_branch">) {
  if (!pull.base_branch) return "Its base is on no branch, so there is none to merge into.";
  return {
    open: undefined,
    gating: "It can be merged once its gates have run.",
    changes_requested: "It can be merged once the changes that were asked for are in.",
    blocked: "It can be merged once what blocks it is mended or waived.",
    closed: "It can be merged once it is reopened on the forge.",
    merged: "It is merged.",
  }[pull.status];
}
