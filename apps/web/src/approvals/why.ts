import type { Action } from "../api/types";

type Reasons = Action["reasons"];

// A stage that had no say passes the verdict on, and says so in one of these ways.
const NO_SAY = /^(No |The agent has no rule|Autonomy rules apply only)/;

/** The last stage that had a say. */
export function deciding(reasons: Reasons) {
  return reasons.findLast(({ text }) => !NO_SAY.test(text));
}

export function underCeiling(reasons: Reasons): boolean {
  return deciding(reasons)?.stage === "ceilings";
}
