import { expect, test } from "vitest";
import type { File } from "../diff/types";
import { placeNow } from "./places";

const COMMENT = { path: "a.py", line: 2, side: "new", commit: "before" } as const;
const changed = (file: Partial<File>) => ({
  files: [{ path: "a.py", patch: "", ...file } as File],
});

test.each([
  ["its file is untouched", { files: [] }, { line: 2, outdated: false }],
  ["a line is put above it", changed({ patch: "@@ -1 +1,2 @@\n+x\n a\n" }), { line: 3 }],
  ["it is rewritten", changed({ patch: "@@ -2 +2 @@\n-b\n+c\n" }), { line: 2, outdated: true }],
  ["its file moves", changed({ path: "b.py", old_path: "a.py" }), { path: "b.py", line: 2 }],
  ["its file is deleted", changed({ status: "deleted" }), { line: null, outdated: true }],
  ["the change is cut short", changed({ truncated: true }), { line: null }],
  ["the change is not known", undefined, { line: null }],
])("a comment's line is followed when %s", (_, since, now) => {
  expect(placeNow(COMMENT, "after", since)).toMatchObject(now);
});
