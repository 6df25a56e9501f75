import type { Event, KnownEvent, Payloads } from "../api/types";
import type { Body, Row } from "./rows";
import { stepOf, type Titles } from "./steps";

type RowOf<Kind> = Extract<Row, { kind: Kind }>;

class Folding {
  readonly rows: Row[] = [];
  private readonly openCalls = new Map<string, RowOf<"tool">>();
  private readonly actions = new Map<string, RowOf<"action">>();
  private readonly questions = new Map<string, RowOf<"questions">>();

  constructor(private readonly title: Titles) {}

  take(event: KnownEvent): unknown {
    switch (event.type) {
      case "user.message":
        this.settleQuestions(event.payload.agent);
        return this.add(event, {
          kind: "message",
          to: event.payload.agent,
          text: event.payload.text,
        });
      case "message.queued":
        return this.settleQuestions(event.payload.agent);
      case "session.continued":
        return this.add(event, { kind: "message", to: "the session", text: event.payload.text });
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
    if (step) this.add(event, { kind: "step", ...step });
  }

  private addError(event: KnownEvent, { reason, message }: Payloads["agent.error"]) {
    const who = this.title(event.actor.id);
    const text = message.includes(who) ? message : `${who}: ${message}`;
    const expected = [
      "stopped",
      "turn_in_progress",
      "awaiting_approval",
      "turn_interrupted",
    ].includes(reason);
    this.add(
      event,
      expected ? { kind: "step", text, tone: "warn" } : { kind: "error", message: text },
    );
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

/** A pending action is a card at the end of the thread, and a gate that ran has its findings. */
function shownElsewhere(row: Row): boolean {
  if (row.kind !== "action") return false;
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
  return folding.rows.filter((row) => !shownElsewhere(row));
}
