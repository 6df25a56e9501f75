import { expect, test } from "vitest";
import { ANY_DEV } from "../agents/flow";
import { stageOf } from "./stages";
import type { Work } from "./work";

function work(session: object, rest: object = {}) {
  const whole = { agents: [], ...session };
  return { session: whole, offers: [], handoffs: [], tasks: [], ...rest } as unknown as Work;
}

const architect = (failure: string | null) => ({
  agents: [{ agent: "architect", status: "idle", failure }],
});
const tasks = (...statuses: string[]) =>
  work({}, { tasks: statuses.map((status) => ({ status })) });

test("an agent gets its tick for handing on, and never for a failed turn", () => {
  const handoffs = [{ from_agent: "architect", status: "accepted" }];
  expect(stageOf("architect", work(architect("The key was refused.")))).toBe("stuck");
  expect(stageOf("architect", work(architect(null)))).toBe("visited");
  expect(stageOf("architect", work(architect(null), { handoffs }))).toBe("done");
});

test("a closed session still shows who took part", () => {
  const closed = work({ took_part: ["creative"] });
  expect([stageOf("creative", closed), stageOf("infra", closed)]).toEqual(["visited", "untouched"]);
});

test.each([
  [["merged", "blocked"], "stuck"],
  [["merged", "gating"], "working"],
  [["merged", "queued"], "visited"],
  [["cancelled"], "visited"],
  [["merged", "cancelled"], "done"],
])("with tasks that are %s, the dev agents are %s", (statuses, stage) => {
  expect(stageOf(ANY_DEV, tasks(...statuses))).toBe(stage);
});
