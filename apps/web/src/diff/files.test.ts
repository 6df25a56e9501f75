import { expect, test } from "vitest";
import { drawnAtOnce, startsFolded, treeOf } from "./files";
import type { File } from "./types";

const file = (path: string, additions = 1) =>
  ({ path, additions, deletions: 0, status: "modified" }) as File;

test("a lock file is folded, and no file after it", () => {
  const files = [
    file("web/package-lock.json", 20_000),
    file("uv.lock"),
    file("src/clock.json"),
    file("lock.py"),
  ];

  expect(files.map(startsFolded)).toEqual([true, true, false, false]);
  expect([...drawnAtOnce(files)]).toEqual(files.slice(2));
});

test("a folder that holds only a folder shares its row", () => {
  const [a, b, c] = [file("src/main/a.py"), file("src/main/deep/b.py"), file("z.md")];

  expect(treeOf([a, b, c])).toEqual([
    { name: "src/main", entries: [a, { name: "deep", entries: [b] }] },
    c,
  ]);
});
