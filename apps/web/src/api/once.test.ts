import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Refusal, Unreachable } from "./client";
import { once, startAfresh } from "./once";
import { store, stored } from "./stored";

let kept: Map<string, string>;

beforeEach(() => {
  kept = new Map();
  vi.stubGlobal("localStorage", {
    getItem: (key: string) => kept.get(key) ?? null,
    setItem: (key: string, text: string) => kept.set(key, text),
    removeItem: (key: string) => kept.delete(key),
  });
});
afterEach(() => vi.useRealTimers());

async function keyOf(request: string, outcome: unknown, send = once) {
  let used = "";
  await send(request, async (key) => {
    used = key;
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }).catch(() => undefined);
  return used;
}

test.each([
  ["no answer", new Unreachable(), true],
  ["a proxy's failure", { status: 502 }, true],
  ["the api's failure", new Refusal(503, "unavailable", ""), true],
  ["a refusal", new Refusal(409, "conflict", ""), false],
  ["a success", { status: 201 }, false],
])("after %s, whether the next try has the same key", async (_, outcome, same) => {
  expect((await keyOf("a", outcome)) === (await keyOf("a", {}))).toBe(same);
});

test("a key outlives a reload, and the request's own words are not stored", async () => {
  const first = await keyOf("a secret", new Unreachable());
  expect([...kept.values()].join()).not.toContain("secret");
  vi.resetModules();
  const reloaded = (await import("./once")).once;
  expect(await keyOf("another", {}, reloaded)).not.toBe(first);
  expect(await keyOf("a secret", {}, reloaded)).toBe(first);
});

test("the same words are a new request once they were given up, or much later", async () => {
  vi.useFakeTimers();
  const first = await keyOf("yes", new Unreachable());
  startAfresh();
  const second = await keyOf("yes", new Unreachable());
  vi.advanceTimersByTime(3_600_000);
  expect(new Set([first, second, await keyOf("yes", {})]).size).toBe(3);
});

test("what a full browser refuses to store stays for as long as the page", () => {
  localStorage.setItem = () => {
    throw new DOMException("full", "QuotaExceededError");
  };
  store("draft", "typed");
  expect(stored("draft")).toBe("typed");
});
