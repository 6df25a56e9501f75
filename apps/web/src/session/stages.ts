import { ANY_DEV, DEV_LEAD, declared, mainLine, REVIEWER } from "../agents/flow";
import type { Agent } from "../api/types";
import type { Work } from "./work";

export type Stage = "untouched" | "visited" | "done" | "working" | "waiting" | "stuck";

/** Taking part is not enough for a tick: the agent's result must have gone on. */
function hasHandedOn(name: string, { handoffs, tasks }: Work): boolean {
  const kept = tasks.filter(({ status }) => status !== "cancelled");
  if (name === ANY_DEV) return kept.length > 0 && kept.every(({ status }) => status === "merged");
  if (name === REVIEWER) return tasks.some(({ evidence }) => evidence.reviews?.length);
  if (name === DEV_LEAD && tasks.length > 0) return true;
  return handoffs.some(({ from_agent, status }) => from_agent === name && status === "accepted");
}

function hasTakenPart(name: string, { session, tasks }: Work): boolean {
  if (name === ANY_DEV) return tasks.some(({ status }) => status !== "queued");
  return session.took_part?.includes(name);
}

export function stageOf(name: string, work: Work): Stage {
  const agents = work.session.agents.filter(({ agent }) => declared(agent) === name);
  const tasks = name === ANY_DEV ? work.tasks : [];
  if (agents.some(({ status }) => status === "working")) return "working";
  if (agents.some(({ status }) => status.startsWith("awaiting_"))) return "waiting";
  if (work.offers.some((offer) => offer.to_agent === name)) return "waiting";
  if (tasks.some(({ status }) => status === "preparing" || status === "gating")) return "working";
  if (tasks.some(({ status }) => status === "blocked")) return "stuck";
  if (agents.some(({ failure }) => failure)) return "stuck";
  if (hasHandedOn(name, work)) return "done";
  return agents.length || hasTakenPart(name, work) ? "visited" : "untouched";
}

/** The route's own line, with any other agent that has been called in. */
export function chainOf(flow: Agent[], work: Work, isReviewed: boolean): Agent[] {
  const line = mainLine(flow).map(({ name }) => name);
  const own = work.session.route === "direct" ? line.slice(line.indexOf(ANY_DEV)) : line;
  const isExpected = (name: string) => own.includes(name) && (name !== REVIEWER || isReviewed);
  const isCalledIn = ({ name, conversational }: Agent) =>
    (conversational ? work.session.route === "team" : name === REVIEWER) &&
    stageOf(name, work) !== "untouched";
  return flow.filter((agent) => isExpected(agent.name) || isCalledIn(agent));
}

const MERGE_STAGES: Record<string, Stage> = { merged: "done", open: "waiting", blocked: "stuck" };

export function mergeStage({ pulls }: Work): Stage {
  return MERGE_STAGES[pulls.find((pull) => pull.kind === "code")?.status ?? ""] ?? "untouched";
}
