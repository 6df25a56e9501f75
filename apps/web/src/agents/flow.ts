import { createContext, use, useCallback } from "react";
import type { Agent, Module } from "../api/types";

export const ARCHITECT = "architect";
export const DEV_LEAD = "dev-lead";
export const REVIEWER = "reviewer";
export const ANY_DEV = "dev-<module>";

export const FlowContext = createContext<Agent[]>([]);

export const useFlow = () => use(FlowContext);

export function useTitles() {
  const flow = useFlow();
  return useCallback(
    (name: string) => flow.find((agent) => agent.name === name)?.title ?? name,
    [flow],
  );
}

/** The name under which the flow declares an agent. */
export function declared(name: string): string {
  return name.startsWith("dev-") && name !== DEV_LEAD ? ANY_DEV : name;
}

/** The flow, with one dev agent for each module in place of their common declaration. */
export function withDevAgents(flow: Agent[], modules: Module[] = []): Agent[] {
  return flow.flatMap((agent) =>
    agent.name === ANY_DEV
      ? modules.map(({ name }) => ({ ...agent, name: `dev-${name}`, title: `dev-${name}` }))
      : [agent],
  );
}

/** The agents that work passes through when nobody steers it elsewhere. */
export function mainLine(flow: Agent[], agent = flow[0]): Agent[] {
  if (!agent) return [];
  const edge = agent.hands_to.find(({ when }) => when !== "hand" && when !== "delegation");
  const others = flow.filter((other) => other !== agent);
  const next = others.find((other) => other.name === edge?.to);
  return [agent, ...(next ? mainLine(others, next) : [])];
}
