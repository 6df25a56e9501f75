import { expect, test } from "vitest";
import { mergeLines, mergeValues } from "./merging";

test("lines that either added stay, and lines that either removed go", () => {
  const merged = mergeLines(["a", "b", "c"], ["b", "c", "mine", "both"], ["a", "b", "both", "new"]);
  expect(merged).toEqual(["b", "both", "new", "mine"]);
});

test("changes to different parts are both kept", () => {
  const start = { api: { image: "1", test: "a" }, web: { image: "1" } };
  const mine = { api: { image: "2", test: "a" } };
  const theirs = { ...start, api: { image: "1", test: "b" }, db: { image: "1" } };
  expect(mergeValues<object>(start, mine, theirs)).toEqual([
    { api: { image: "2", test: "b" }, db: { image: "1" } },
    [],
  ]);
});

test("a part that both changed is named, with their value", () => {
  const start = { api: { image: "1" }, web: { image: "1" } };
  const theirs = { api: { image: "3" }, web: { image: "3" } };
  expect(mergeValues<object>(start, { api: { image: "2" } }, theirs)).toEqual([
    { api: { image: "2" } },
    [
      { place: "api image", theirs: "3" },
      { place: "web", theirs: { image: "3" } },
    ],
  ]);
});
