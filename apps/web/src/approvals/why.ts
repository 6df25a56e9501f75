import type { Action } from "../api/types";

type Reasons = Action["reasons"];

/** The last stage that had a say. */
export function deciding(reasons: Reasons) {
  return reasons.findLast(({ applies }) => applies);
}

/** No rule can stand in for this decision. */
export function needsAPersonEachTime({ type, reasons }: Action): boolean {
  return type === "propose_execution_plan" || deciding(reasons)?.stage === "ceilings";
}
