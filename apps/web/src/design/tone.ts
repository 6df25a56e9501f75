export type Tone = "plain" | "accent" | "good" | "warn" | "bad";

const STATUSES: [Tone, string[]][] = [
  ["accent", ["working", "executing", "provisioning", "preparing", "gating"]],
  [
    "good",
    ["ok", "running", "executed", "passed", "merged", "open", "ready", "confirmed", "delivered"],
  ],
  [
    "warn",
    [
      "pending",
      "paused",
      "awaiting_approval",
      "changes_requested",
      "needs_you",
      "flagged",
      "waived",
      "untested",
      "not_run",
      "partly_run",
      "unknown",
    ],
  ],
  ["bad", ["failed", "denied", "rejected", "blocked", "missing", "stuck", "cannot_run"]],
];

/** A status has the same colour wherever it appears. */
export function toneOf(status: string): Tone {
  return STATUSES.find(([, statuses]) => statuses.includes(status))?.[0] ?? "plain";
}
