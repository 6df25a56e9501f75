import type { Action } from "../api/types";

type Reasons = Action["reasons"];

/** The last stage that had a say. */
export function deciding(reasons: Reasons) {
  return reasons.findLast(({ applies }) => applies);
}

export function underCeiling(reasons: Reasons): boolean {
  return deciding(reasons)?.stage === "ceilings";
}
