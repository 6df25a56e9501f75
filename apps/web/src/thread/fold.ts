import type { Actor, Event, KnownEvent, Payloads } from "../api/types";
import type { Body, Row } from "./rows";
import { stepOf, type Titles } from "./steps";

type RowOf<Kind> = Extract<Row, { kind: Kind }>;

const BUSY = ["turn_in_progress", "awaiting_approval"];
const EXPECTED = [...BUSY, "stopped", "session_closed", "turn_interrupted"];
const QUIET = ["forge_comment", "forge_status"];

class Folding {
  readonly rows: Row[] = [];
  private readonly openCalls = new Map<string, RowOf<"tool">>();
  private readonly actions = new Map<string, RowOf<"action">>();
  private readonly questions = new Map<string, RowOf<"questions">>();
  private readonly queued = new Map<string, Payloads["message.queued"] & { by: Actor }>();
  private readonly refusals = new Map<string, Row[]>();
  /** Rows that a later event has made untrue. */
  readonly outdated = new Set<Row>();
  private followUp?: RowOf<"message">;
  private lastError = "";

  constructor(private readonly title: Titles) {}

  take(event: KnownEvent): unknown {
    switch (event.type) {
      case "user.message":
        return this.deliver(event, event.payload);
      case "message.queued":
        this.accept(event.payload.agent);
        return this.queued.set(event.payload.queued_id, { ...event.payload, by: event.actor });
      case "message.cancelled":
        return this.drop(event, event.payload);
      case "session.continued":
        this.followUp = this.add(event, { kind: "message" as const, text: event.payload.text });
        return;
      case "agent.cut_off":
        return this.cutOff(event, event.payload);
      case "agent.response":
        if (event.payload.origin === "server") return this.addStep(event);
        return this.add(event, { kind: "said", text: event.payload.text });
      case "agent.questions":
        this.settleQuestions(event.actor.id);
        return this.questions.set(
          event.actor.id,
          this.add(event, { kind: "questions", ...event.payload, answered: false }),
        );
      case "agent.error":
        return this.addError(event, event.payload);
      case "tool.call":
        return this.openCalls.set(
          event.payload.call_id,
          this.add(event, { kind: "tool", call: event.payload }),
        );
      case "tool.result":
        return this.endCall(event.payload);
      case "action.proposed":
        return this.propose(event, event.payload);
      case "action.approved":
        return this.updateAction(event.payload.action_id, { status: "executing" });
      case "action.ended":
        return this.updateAction(event.payload.action_id, {
          status: event.payload.status,
          error: event.payload.error,
        });
      case "gate.finished":
        return this.add(event, {
          kind: "gate",
          stage: event.payload.stage,
          report: event.payload.report,
          failed: event.payload.failed,
          headline: event.payload.headline,
        });
      default:
        return this.addStep(event);
    }
  }

  add<B extends Body>({ seq, actor, thread, at }: Omit<Event, "payload">, body: B) {
    const row = { ...body, key: String(seq), actor, thread, at };
    this.rows.push(row);
    return row;
  }

  private addStep(event: KnownEvent) {
    const step = stepOf(event, this.title);
    if (!step) return;
    const isRepeated = step.detail === this.lastError;
    this.add(event, { kind: "step", ...step, detail: isRepeated ? null : step.detail });
  }

  private addError(event: KnownEvent, { reason, message }: Payloads["agent.error"]) {
    const agent = event.actor.id;
    const who = this.title(agent);
    const text = message.includes(who) ? message : `${who}: ${message}`;
    const tone = EXPECTED.includes(reason) ? "warn" : "bad";
    const row = this.add(event, { kind: "step", text, tone });
    this.lastError = message;
    if (BUSY.includes(reason)) this.refusals.set(agent, [...(this.refusals.get(agent) ?? []), row]);
  }

  /** A message has reached the agent or its queue, so what was said of refusing it is outdated. */
  private accept(agent: string) {
    this.settleQuestions(agent);
    for (const row of this.refusals.get(agent) ?? []) this.outdated.add(row);
  }

  /** A follow-up that is passed on to an agent is one message, not two. */
  private deliver(event: KnownEvent, { agent: to, text, queued_id }: Payloads["user.message"]) {
    if (!this.queued.delete(queued_id ?? "")) this.accept(to);
    this.settleQuestions(to);
    if (this.followUp && !this.followUp.to && this.followUp.text === text) this.followUp.to = to;
    else this.add(event, { kind: "message", to, text });
  }

  private drop(event: KnownEvent, { queued_id }: Payloads["message.cancelled"]) {
    const message = this.queued.get(queued_id);
    if (!message) return;
    const { by: actor, agent: to, text } = message;
    this.add({ ...event, actor }, { kind: "message", to, text, dropped: true });
  }

  /** The words are logged after the stop that cut them off, and were said before it. */
  private cutOff(event: KnownEvent, { text }: Payloads["agent.cut_off"]) {
    const stop = this.rows.at(-1)?.kind === "step" ? this.rows.splice(-1) : [];
    this.add(event, { kind: "said", text, cutOff: true });
    this.rows.push(...stop);
  }

  private settleQuestions(agent: string) {
    const asked = this.questions.get(agent);
    if (asked) asked.answered = true;
  }

  private endCall(result: Payloads["tool.result"]) {
    const row = this.openCalls.get(result.call_id);
    if (row) row.result = result;
    this.openCalls.delete(result.call_id);
  }

  /** An action that a tool call made without asking anyone is shown as that call, not twice. */
  private propose(
    event: KnownEvent,
    { action_id: id, action_type: type, summary, status, task_id }: Payloads["action.proposed"],
  ) {
    const thread = task_id ?? event.actor.id;
    const call = [...this.openCalls.values()].find((row) => row.thread === thread);
    if (call) call.actionId = id;
    if (call && status === "executing") return;
    this.actions.set(id, this.add(event, { kind: "action", id, type, summary, status }));
  }

  private updateAction(id: string, change: Pick<RowOf<"action">, "status" | "error">) {
    const row = this.actions.get(id);
    if (row) Object.assign(row, change);
  }
}

/** A pending action has its card, a gate that ran its findings, and a post is on the forge. */
function shownElsewhere(row: Row): boolean {
  if (row.kind !== "action") return false;
  if (QUIET.includes(row.type) && ["executing", "executed"].includes(row.status)) return true;
  return row.status === "pending" || (row.type === "run_gate" && row.status === "executed");
}

/** Any run of consecutive events, as the rows of the thread. Unknown types are passed over. */
export function fold(events: readonly Event[], title: Titles): Row[] {
  const folding = new Folding(title);
  for (const event of events) {
    const name = /^artifact\.(.+)/.exec(event.type)?.[1];
    if (name) folding.add(event, { kind: "artifact", name, content: event.payload });
    else folding.take(event as KnownEvent);
  }
  return folding.rows.filter((row) => !shownElsewhere(row) && !folding.outdated.has(row));
}
