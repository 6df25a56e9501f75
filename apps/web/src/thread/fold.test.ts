import { expect, test } from "vitest";
import type { Event, TextDelta } from "../api/types";
import { fold } from "./fold";
import { EMPTY_LOG, unstored, withDelta, withEarlier, withEvent } from "./log";
import { SERVER, voiceOf } from "./rows";

type Entry = [type: string, payload: Record<string, unknown>];

function events(...entries: Entry[]): Event[] {
  const about = {
    actor: { kind: "agent", id: "infra" },
    thread: "infra",
    turn_id: "first",
    at: "",
  } as const;
  return entries.map(([type, payload], index) => ({ ...about, seq: index + 1, type, payload }));
}

const rows = (...entries: Entry[]) => fold(events(...entries), (agent) => agent);
const call = (call_id: string, origin = "model"): Entry => ["tool.call", { call_id, origin }];
const said = (text: string, origin = "model"): Entry => ["agent.response", { text, origin }];
const proposed = (status: string): Entry => ["action.proposed", { action_id: "a", status }];
const done: Entry = ["agent.done", { outcome: "stopped" }];
const delta = (offset: number, text: string, stream_id = "s"): TextDelta => ({
  session_id: "",
  agent: "infra",
  thread: "infra",
  turn_id: "first",
  stream_id,
  offset,
  text,
});
const streamed = (...deltas: TextDelta[]) => deltas.reduce(withDelta, EMPTY_LOG);

test("a result joins its own call", () => {
  const [first, second] = rows(call("1"), call("2"), [
    "tool.result",
    { call_id: "2", status: "ok" },
  ]);
  expect(first).not.toHaveProperty("result");
  expect(second).toMatchObject({ result: { status: "ok" } });
});

test("what the server says or calls never has a model's voice", () => {
  const voices = rows(said("Up."), said("Refused.", "server"), call("1", "server")).map(voiceOf);
  expect(voices).toEqual(["infra infra", SERVER, SERVER]);
});

test("an action that needed nobody is shown once, as its tool call", () => {
  expect(rows(call("1"), proposed("executing"))).toMatchObject([{ kind: "tool", actionId: "a" }]);
});

test("an action enters the thread once it is decided", () => {
  expect(rows(proposed("pending"))).toEqual([]);
  const ended: Entry = ["action.ended", { action_id: "a", status: "rejected", error: "No." }];
  expect(rows(proposed("pending"), ended)).toMatchObject([{ status: "rejected", error: "No." }]);
});

test("a gate that ran is shown by its findings, never as a success of its own", () => {
  const started: Entry = [
    "action.proposed",
    { action_id: "a", action_type: "run_gate", status: "executing" },
  ];
  const ended = (status: string): Entry => ["action.ended", { action_id: "a", status }];
  expect(rows(started)).toHaveLength(1);
  expect(rows(started, ended("executed"))).toEqual([]);
  expect(rows(started, ended("failed"))).toHaveLength(1);
});

test("only a message to the agent that asked answers its questions", () => {
  const asked: Entry = ["agent.questions", { questions: [] }];
  expect(rows(asked, ["user.message", { agent: "staff" }])[0]).toMatchObject({ answered: false });
  expect(rows(asked, ["user.message", { agent: "infra" }])[0]).toMatchObject({ answered: true });
});

test("events of a newer release, and results whose call is on an earlier page, are passed over", () => {
  expect(rows(["something.new", {}], ["tool.result", { call_id: "0" }])).toEqual([]);
});

test("an event that arrives twice is kept once", () => {
  const all = events(said("a"), said("b"), said("c"));
  const log = [...all.slice(1), ...all.slice(1)].reduce(withEvent, EMPTY_LOG);
  expect(withEarlier(log, all).events).toEqual(all);
});

test("deltas join by code point, and a repeated one is dropped", () => {
  expect(unstored(streamed(delta(0, "🚢 a"), delta(3, "b"), delta(3, "b")))).toMatchObject([
    { text: "🚢 ab" },
  ]);
});

test("a missed delta shows as a gap, and a new attempt replaces the last", () => {
  expect(unstored(streamed(delta(5, "end")))).toMatchObject([{ text: "…end" }]);
  expect(unstored(streamed(delta(0, "old"), delta(0, "new", "t")))).toMatchObject([
    { text: "new" },
  ]);
});

test("live text goes when it is stored, even if a delta comes late", () => {
  const log = events(said("one two three")).reduce(withEvent, streamed(delta(0, "one")));
  expect(unstored(log)).toEqual([]);
  expect(unstored(withDelta(log, delta(3, " two")))).toEqual([]);
});

test("live text goes when its turn is stopped, even if a delta comes late", () => {
  const log = events(done).reduce(withEvent, streamed(delta(0, "half")));
  expect(unstored(log)).toEqual([]);
  expect(unstored(withDelta(log, delta(4, " way")))).toEqual([]);
});

test("a subagent's live text goes with the turn that it is part of", () => {
  const subagent = streamed({ ...delta(0, "half"), thread: "infra-workflows" });
  expect(unstored(events(done).reduce(withEvent, subagent))).toEqual([]);
});

test("live text stays when the turn before it is heard of late, even with the same words", () => {
  const ahead = streamed({ ...delta(0, "Again"), turn_id: "second" });
  const log = events(said("Again, yes."), done).reduce(withEvent, ahead);
  expect(unstored(log)).toMatchObject([{ text: "Again" }]);
});

const refused: Entry = ["agent.error", { reason: "turn_in_progress", message: "Not delivered." }];
const queued = (text: string): Entry => [
  "message.queued",
  { queued_id: text, agent: "infra", text },
];
const read = (text: string): Entry => ["user.message", { queued_id: text, agent: "infra", text }];

test("a refusal stays only until a message has been taken", () => {
  expect(rows(refused)).toHaveLength(1);
  expect(rows(refused, refused, queued("Again."))).toEqual([]);
  expect(rows(refused, read("Again."))).toMatchObject([{ kind: "message" }]);
  expect(rows(queued("First."), refused, read("First."))).toHaveLength(2);
});

test("a queued message that nobody will read is shown whole, as dropped", () => {
  const cancelled: Entry = ["message.cancelled", { queued_id: "Wait." }];
  expect(rows(queued("Wait."), cancelled)).toMatchObject([{ text: "Wait.", dropped: true }]);
});

test("a follow-up that an agent reads is one message", () => {
  const followUp: Entry = ["session.continued", { text: "More." }];
  expect(rows(followUp, queued("More."), read("More."))).toMatchObject([{ to: "infra" }]);
});

test("words that were cut off stand before the stop", () => {
  const stopped: Entry = ["agent.error", { reason: "stopped", message: "Stopped." }];
  const kinds = rows(stopped, ["agent.cut_off", { text: "Half" }]).map(({ kind }) => kind);
  expect(kinds).toEqual(["said", "step"]);
});

test("a post on the forge is in the thread only if it went wrong", () => {
  const post = { action_id: "a", action_type: "forge_comment", status: "executing" };
  const ended = (status: string): Entry => ["action.ended", { action_id: "a", status }];
  expect(rows(["action.proposed", post])).toEqual([]);
  expect(rows(["action.proposed", post], ended("executed"))).toEqual([]);
  expect(rows(["action.proposed", post], ended("failed"))).toHaveLength(1);
});
