import { expect, test } from "vitest";
import { standing } from "./standing";
import type { Work } from "./work";

function says(facts: object, agents: Record<string, string> = {}) {
  const session = {
    status: "open",
    agents: Object.entries(agents).map(([agent, status]) => ({ agent, status })),
  };
  const work = { session, offers: [], approvals: [], tasks: [], pulls: [], ...facts };
  return standing(work as unknown as Work, (agent) => agent)[1];
}

test("what needs a person is said before what is under way", () => {
  expect(says({ approvals: [{}] }, { infra: "working" })).toContain("decide on 1 action");
  expect(says({ offers: [{ to_agent: "dev-lead" }] }, { infra: "working" })).toContain(
    "handoff to dev-lead",
  );
});

test("a task that waits says what for", () => {
  expect(says({ tasks: [{ status: "queued", detail: "Waits for the network." }] })).toBe(
    "Waits for the network.",
  );
});

test("an architecture that was revised after the handoff to Infra waits to be confirmed again", () => {
  expect(says({ architecture: { confirmed: true } }, { infra: "idle" })).toBe(
    "Waiting for your message",
  );
  expect(says({ architecture: { confirmed: false } }, { infra: "idle" })).toContain("confirm");
});
