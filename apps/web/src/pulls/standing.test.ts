import { expect, test } from "vitest";
import { missingWork, pullLabel, pullTone, whyNotMergeable } from "./standing";

test("a merge that did not happen is never green", () => {
  const pull = { status: "open", detail: "Not merged. The forge refused." } as const;

  expect([pullLabel(pull), pullTone(pull)]).toEqual(["Not merged", "warn"]);
  expect(pullTone({ status: "open", detail: null })).toBe("good");
});

test("blocked, cancelled and unfinished tasks are named, and merged ones are not", () => {
  const statuses = ["merged", "cancelled", "cancelled", "working", "blocked"] as const;
  const tasks = statuses.map((status, at) => ({ id: `${at}`, title: `T${at}`, status }));

  expect(missingWork({ tasks }).map(({ text }) => text)).toEqual([
    "It lacks 1 blocked task: “T4”.",
    "It lacks 2 cancelled tasks: “T1”, “T2”.",
    "It lacks 1 unfinished task: “T3”.",
  ]);
});

test("only an open pull request with a branch to go into can be merged", () => {
  const open = { status: "open", detail: null, base_branch: "main" } as const;

  expect(whyNotMergeable(open)).toBeUndefined();
  expect(whyNotMergeable({ ...open, status: "closed" })).toContain("reopened on the forge");
  expect(whyNotMergeable({ ...open, base_branch: "" })).toContain("no branch");
});
