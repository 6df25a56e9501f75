import { expect, test } from "vitest";
import { toldApart } from "./names";

test("only people who share a name get an addition", () => {
  const people = ["Ops", "Ops", "Lead"].map((name, n) => ({ id: `usr_000${n}`, name }));
  expect(toldApart(people).map(({ name }) => name)).toEqual(["Ops (0000)", "Ops (0001)", "Lead"]);
});
