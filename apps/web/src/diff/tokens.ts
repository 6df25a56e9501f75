import {
  type ChangeData,
  type HunkData,
  type HunkTokens,
  markEdits,
  type TokenizeOptions,
  tokenize,
} from "react-diff-view";
import { treeOf } from "../text/grammars";
import { numberOn } from "./hunks";

const SIDES = ["old", "new"] as const;

/** The library pads its input from line 1, at a cost that grows with the square of the lines. */
function renumbered(hunk: HunkData): HunkData {
  let [old, now] = [0, 0];
  const changes = hunk.changes.map((change): ChangeData => {
    if (change.type === "normal") return { ...change, oldLineNumber: ++old, newLineNumber: ++now };
    return { ...change, lineNumber: change.type === "delete" ? ++old : ++now };
  });
  return { ...hunk, changes };
}

/** Words are compared only where each removed line has one successor. Elsewhere that is noise. */
function rewritten({ changes }: HunkData): ChangeData[] {
  const blocks: ChangeData[][] = [[]];
  for (const change of changes) {
    if (change.type === "normal") blocks.push([]);
    else blocks.at(-1)?.push(change);
  }
  return blocks.flatMap((block) => {
    const removed = block.filter(({ type }) => type === "delete");
    const added = block.filter(({ type }) => type === "insert");
    if (removed.length !== added.length) return [];
    return removed.flatMap((change, at) => [change, ...added.slice(at, at + 1)]);
  });
}

function tokensOfHunk(hunk: HunkData, language: string): HunkTokens {
  const enhancers = [markEdits([{ ...hunk, changes: rewritten(hunk) }], { type: "line" })];
  const refractor = { highlight: (code: string) => treeOf({ code, language }).children };
  return tokenize([hunk], { highlight: true, refractor, language, enhancers } as TokenizeOptions);
}

/** Hunk by hunk, so that a comment or a string that one leaves open does not colour the next. */
export function tokensOf(hunks: HunkData[], language: string): HunkTokens {
  const tokens: HunkTokens = { old: [], new: [] };
  for (const hunk of hunks) {
    const found = tokensOfHunk(renumbered(hunk), language);
    for (const side of SIDES) {
      const numbers = hunk.changes.map((change) => numberOn(side, change)).filter((at) => at > 0);
      for (const [at, number] of numbers.entries())
        tokens[side][number - 1] = found[side][at] ?? [];
    }
  }
  return tokens;
}
