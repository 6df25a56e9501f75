import { expect, test } from "vitest";
import { linesOf } from "./patch";

test("each side of a hunk is numbered from its header", () => {
  expect(
    linesOf("@@ -4,2 +7,2 @@ def f\n same\n--- old\n+++ new\n\\ No newline at end of file\n"),
  ).toEqual([
    { kind: "hunk", text: "@@ -4,2 +7,2 @@ def f" },
    { kind: "same", text: "same", before: 4, after: 7 },
    { kind: "removed", text: "-- old", before: 5 },
    { kind: "added", text: "++ new", after: 8 },
    { kind: "hunk", text: "\\ No newline at end of file" },
  ]);
});

test("a binary file has no lines", () => {
  expect(linesOf("")).toEqual([]);
});
