import type { Actor, GateReport, Payloads } from "../api/types";
import type { Tone } from "../design/tone";

/** Something that the server did or recorded, as opposed to something a model said. */
export type Step = { text: string; tone?: Tone; detail?: string | null; link?: string };

export type Body =
  | { kind: "message"; to: string; text: string }
  | { kind: "said"; text: string; live?: boolean }
  | {
      kind: "tool";
      call: Payloads["tool.call"];
      result?: Payloads["tool.result"];
      actionId?: string;
    }
  | { kind: "questions"; questions: Payloads["agent.questions"]["questions"]; answered: boolean }
  | { kind: "action"; id: string; summary: string; status: string; error?: string | null }
  | { kind: "artifact"; name: string; content: Record<string, unknown> }
  | { kind: "gate"; stage: Payloads["gate.finished"]["stage"]; report: GateReport }
  | { kind: "error"; message: string }
  | ({ kind: "step" } & Step);

export type Row = Body & { key: string; actor: Actor; thread: string | null; at: string };

/** The conversation whose model is behind the row. The server's rows have none. */
export function voiceOf(row: Row | undefined): string | null {
  if (!row) return null;
  const spoken =
    row.kind === "said" ||
    row.kind === "questions" ||
    (row.kind === "tool" && row.call.origin === "model");
  return spoken ? `${row.actor.id} ${row.thread}` : null;
}
