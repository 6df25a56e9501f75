export type PatchLine = {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
};

/** Numbers the lines of unified hunks. A patch that was cut short is read as far as it goes. */
export function linesOf(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  let [before, after] = [0, 0];
  for (const line of patch.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    else if (!lines.length) continue;
    const text = line.slice(1);
    if (hunk || line.startsWith("\\")) lines.push({ kind: "hunk", text: line });
    else if (line.startsWith("+")) lines.push({ kind: "added", text, after: after++ });
    else if (line.startsWith("-")) lines.push({ kind: "removed", text, before: before++ });
    else lines.push({ kind: "same", text, before: before++, after: after++ });
  }
  return lines;
}
