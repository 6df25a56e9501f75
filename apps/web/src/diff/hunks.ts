import {
  type ChangeData,
  computeNewLineNumber,
  computeOldLineNumber,
  type HunkData,
  parseDiff,
} from "react-diff-view";
import { revealed } from "../text/format";
import type { Mark, Side } from "./types";

export const LONGEST_LINE = 500;

const HEADER = "diff --git a/file b/file\n--- a/file\n+++ b/file\n";

/** `paired` puts each removed line next to the one that replaces it. */
export function hunksOf(patch: string, paired = false): HunkData[] {
  return parseDiff(HEADER + patch, paired ? { nearbySequences: "zip" } : {})[0]?.hunks ?? [];
}

export const linesOf = (hunks: HunkData[]) => hunks.flatMap((hunk) => hunk.changes);

/** -1 if the line is not on that side. */
export function numberOn(side: Side, change: ChangeData): number {
  return side === "old" ? computeOldLineNumber(change) : computeNewLineNumber(change);
}

export function firstLines(hunks: HunkData[], most: number): HunkData[] {
  let room = most;
  return hunks.flatMap((hunk) => {
    const changes = hunk.changes.slice(0, room);
    room -= changes.length;
    return changes.length ? [{ ...hunk, changes }] : [];
  });
}

/** A line as it is kept with a comment. */
export const quoteOf = (change: ChangeData) => textOf(change).slice(0, LONGEST_LINE).toWellFormed();

export const textOf = ({ content }: ChangeData) => content.replace(/\r$/, "");

/** Carriage returns show only where some lines have one and others do not. */
export function readable(hunks: HunkData[], patch: string): HunkData[] {
  const isMixed = patch
    .split("\n")
    .some(
      (line, at, all) => /^[-+ ]/.test(line) && !line.endsWith("\r") && all[at + 1]?.[0] !== "\\",
    );
  const endOf = (change: ChangeData) => {
    if (textOf(change).length > LONGEST_LINE) return "…";
    return isMixed && change.content.endsWith("\r") ? "‹CR›" : "";
  };
  const shown = (change: ChangeData) => ({
    ...change,
    content: revealed(quoteOf(change)) + endOf(change),
  });
  return hunks.map((hunk) => ({ ...hunk, changes: hunk.changes.map(shown) }));
}

/** A removed line is known by its text too, since the base may have moved under its number. */
export function lineFor({ side, line, quote }: Mark, lines: ChangeData[]) {
  const found = lines.find((change) => numberOn(side, change) === line);
  return found && (side === "new" || quoteOf(found) === quote) ? found : undefined;
}

/** Where a patch takes an old line. One that it rewrites goes to whatever took its place. */
export function follow(line: number, patch: string): { line: number; changed: boolean } {
  let shift = 0;
  for (const change of linesOf(hunksOf(patch))) {
    const old = numberOn("old", change);
    if (old >= line)
      return { line: line + shift, changed: old === line && change.type === "delete" };
    shift += { insert: 1, delete: -1, normal: 0 }[change.type];
  }
  return { line: line + shift, changed: false };
}
