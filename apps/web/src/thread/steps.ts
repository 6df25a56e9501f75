import type { KnownEvent } from "../api/types";
import { toneOf } from "../design/tone";
import { pullLabel, pullTone } from "../pulls/standing";
import { count, shortCommit } from "../text/format";
import type { Step } from "./rows";

export type Titles = (agent: string) => string;

/** The sentence for an event that needs no more than one, or nothing for bookkeeping. */
export function stepOf(
  { type, payload, actor, thread }: KnownEvent,
  title: Titles,
): Step | undefined {
  const who = title(actor.id);
  const reader = thread && title(thread) !== thread ? title(thread) : "a dev agent";
  switch (type) {
    case "agent.response":
      return { text: payload.text, tone: payload.notice ? "warn" : "plain" };
    case "handoff.accepted":
      return {
        text: `Handed over${payload.from_agent ? ` from ${title(payload.from_agent)}` : ""} to ${title(payload.to_agent)}`,
        tone: "good",
      };
    case "handoff.superseded":
      return { text: `Another session took over the offer to ${title(payload.to_agent)}` };
    case "autonomy.seeded":
      return {
        text: `Set ${count(payload.rules.length, "autonomy rule")} for ${title(payload.agent)}`,
        detail: [
          ...payload.rules.map((rule) => `${rule.action_type}: ${rule.mode}`),
          ...payload.replaced.map((rule) => `replaced ${rule.action_type}: ${rule.mode}`),
        ].join("\n"),
      };
    case "architecture.confirmed":
      return {
        text: `Architecture version ${payload.version} confirmed`,
        tone: "good",
        link: "architecture",
      };
    case "repository.ready":
      return {
        text: [
          `Repository ready: ${payload.default_branch} at ${shortCommit(payload.head)}.`,
          ...payload.left_out,
        ].join(" "),
      };
    case "repository.failed":
      return { text: `The repository could not be prepared: ${payload.message}`, tone: "bad" };
    case "container.status":
      return {
        text: `Container ${payload.status}${payload.network === "egress" ? ", with network" : ""}: ${payload.cause ?? payload.image ?? "no image"}`,
        tone: toneOf(payload.status),
      };
    case "agent.briefed":
      return { text: `Briefed ${reader}`, detail: payload.text };
    case "agent.note":
      return { text: `Left a note for ${reader}`, detail: payload.text };
    case "correction.started":
      return {
        text: `Sent ${title(payload.agent)} a correction`,
        tone: "warn",
        detail: payload.text,
      };
    case "model.retrying":
      return {
        text: `The model failed ${who}; trying again in ${Math.ceil(payload.wait_s)} s`,
        tone: "warn",
        detail: payload.message,
      };
    case "history.compacted":
      return { text: `Summarised the earlier history of ${who}`, detail: payload.summary };
    case "toolloop.limit_reached":
      return {
        text: `${who} reached the limit of ${payload.steps} steps in one turn`,
        tone: "warn",
      };
    case "delegation.started":
      return { text: `${who} delegated to ${title(payload.to_agent)}` };
    case "delegation.ended":
      return {
        text: `${title(payload.to_agent)} ${payload.outcome}: ${payload.detail}`,
        tone: toneOf(payload.outcome),
      };
    case "task.status":
      if (!payload.detail && !["merged", "blocked", "cancelled"].includes(payload.status))
        return undefined;
      return {
        text: `Task ${payload.status}: ${payload.title}`,
        tone: toneOf(payload.status),
        detail: payload.detail,
        link: `?task=${payload.task_id}`,
      };
    case "dev.blocked_by_container":
    case "dev.blocked_by_network":
      return { text: payload.message, tone: "warn" };
    case "network.refused":
      return { text: `Refused, as not allowed: ${payload.hosts.join(", ")}`, tone: "warn" };
    case "gate.waived":
      return {
        text: `Gate waived for ${shortCommit(payload.commit)}: ${payload.reason}`,
        tone: "warn",
      };
    case "pull_request.status":
      return {
        text: `Pull request ${pullLabel(payload).toLowerCase()}: ${payload.title}`,
        tone: pullTone(payload),
        detail: payload.detail,
        link: `pulls/${payload.pull_request_id}`,
      };
    case "pull_request.commented":
      return { text: "Review comment added", detail: payload.text };
    case "session.started":
      return {
        text: [
          `Starting from ${payload.target ? `${payload.target} at ` : ""}${shortCommit(payload.base)}.`,
          ...payload.left_out,
        ].join(" "),
        tone: payload.left_out.length ? "warn" : "plain",
      };
    case "session.base_changed":
      return { text: `Moved onto the newest base, ${shortCommit(payload.base)}` };
    case "agent.released":
      return { text: `Gave up the ${title(payload.agent)}` };
    case "task.asked":
      return { text: `${who} asked: ${payload.question}` };
    case "forge.heard":
      return { text: payload.text };
    case "session.reopened":
      return { text: "Session reopened" };
    case "session.closed":
      return { text: "Session closed" };
    default:
      return undefined;
  }
}
