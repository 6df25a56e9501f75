import type { ActionType, Actor, GateReport, Payloads } from "../api/types";
import type { Tone } from "../design/tone";

/** Something that the server did or recorded, as opposed to something a model said. */
export type Step = { text: string; tone?: Tone; detail?: string | null; link?: string };

export type Body =
  | { kind: "message"; to?: string; text: string; dropped?: boolean }
  | { kind: "said"; text: string; live?: boolean; cutOff?: boolean }
  | {
      kind: "tool";
      call: Payloads["tool.call"];
      result?: Payloads["tool.result"];
      actionId?: string;
    }
  | { kind: "questions"; questions: Payloads["agent.questions"]["questions"]; answered: boolean }
  | {
      kind: "action";
      id: string;
      type: ActionType;
      summary: string;
      status: string;
      error?: string | null;
    }
  | { kind: "artifact"; name: string; content: Record<string, unknown> }
  | {
      kind: "gate";
      stage: Payloads["gate.finished"]["stage"];
      report: GateReport;
      failed: boolean;
      headline?: string | null;
    }
  | ({ kind: "step" } & Step);

export type Row = Body & { key: string; actor: Actor; thread: string | null; at: string };

export const SERVER = "server";

/** Under whose name a row stands: the server's, or an agent's in one conversation. */
export function voiceOf(row: Row | undefined): string | null {
  const agent = `${row?.actor.id} ${row?.thread ?? row?.actor.id}`;
  switch (row?.kind) {
    case undefined:
    case "message":
      return null;
    case "said":
    case "questions":
      return agent;
    case "tool":
      return row.call.origin === "model" ? agent : SERVER;
    case "artifact":
      return row.actor.kind === "agent" && row.name !== "project_image" ? agent : SERVER;
    default:
      return SERVER;
  }
}
