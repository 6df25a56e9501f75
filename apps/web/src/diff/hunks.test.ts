import { expect, test } from "vitest";
import { firstLines, follow, hunksOf, lineFor, linesOf, readable } from "./hunks";
import { tokensOf } from "./tokens";

const shown = (patch: string) =>
  linesOf(readable(hunksOf(patch), patch)).map((line) => line.content);

test("a line that looks like a patch's header is a line", () => {
  const patch =
    "@@ -4,2 +7,3 @@ def f\n same\n--- old\n+++ new\n+diff --git a b\n\\ No newline at end of file\n";

  expect(linesOf(hunksOf(patch))).toMatchObject([
    { type: "normal", content: "same", oldLineNumber: 4, newLineNumber: 7 },
    { type: "delete", content: "-- old", lineNumber: 5 },
    { type: "insert", content: "++ new", lineNumber: 8 },
    { type: "insert", content: "diff --git a b", lineNumber: 9 },
  ]);
});

test("a carriage return shows only where line endings differ", () => {
  expect(shown("@@ -1 +1 @@\n-a\n+a\r\n")).toEqual(["a", "a‹CR›"]);
  expect(shown("@@ -1 +1,2 @@\n-a\r\n+b\r\n+c\n\\ No newline at end of file\n")).toEqual([
    "a",
    "b",
    "c",
  ]);
});

test("a very long line is cut, and hidden characters are spelt out", () => {
  expect(shown(`@@ -0,0 +1,2 @@\n+${"x".repeat(53_000)}\n+a\u202eb\n`)).toEqual([
    `${"x".repeat(500)}…`,
    "a‹U+202E›b",
  ]);
});

test("only the first lines of a long patch are drawn", () => {
  const hunks = hunksOf(
    "@@ -1,2 +1,2 @@\n-a\n+b\n c\n@@ -9 +9 @@\n-d\n+e\n@@ -20 +20 @@\n-f\n+g\n",
  );

  expect(firstLines(hunks, 4).map((hunk) => hunk.changes.length)).toEqual([3, 1]);
});

test.each([
  [1, { line: 1, changed: false }],
  [10, { line: 10, changed: false }],
  [11, { line: 13, changed: false }],
  [12, { line: 14, changed: true }],
  [13, { line: 15, changed: false }],
  [99, { line: 101, changed: false }],
])("line %i is followed through a later change", (line, found) => {
  expect(follow(line, "@@ -10,4 +10,6 @@\n a\n+new\n+new\n b\n-c\n+C\n d\n")).toEqual(found);
});

test("a mark on a removed line stands only under that very text", () => {
  const lines = linesOf(hunksOf("@@ -1 +1 @@\n-a\n+b\n"));
  const mark = { id: "1", side: "old", line: 1, node: null } as const;

  expect(lineFor({ ...mark, quote: "a" }, lines)).toBe(lines[0]);
  expect(lineFor({ ...mark, quote: "another" }, lines)).toBeUndefined();
});

test("each hunk is highlighted by itself, at its own lines, with the words that changed", () => {
  const patch = '@@ -1 +1,2 @@\n x\n+"""\n@@ -90000 +90001 @@\n-return first\n+return other\n';

  const line = JSON.stringify(tokensOf(hunksOf(patch), "py").new[90_000]);

  expect(line).toContain("hljs-keyword");
  expect(line).toMatch(/"type":"edit".*"value":"other"/);
});
