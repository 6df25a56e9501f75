import { parsed, store, stored } from "./stored";

const UNANSWERED = "crewdock.unanswered";
/** After this long, the same request is a new wish and not a second try. */
const KEPT_MS = 15 * 60_000;

type Attempt = { what: string; key: string; at: number };

function attempts(): Attempt[] {
  return (parsed<Attempt[]>(stored(UNANSWERED)) ?? []).filter(
    ({ at }) => Date.now() - at < KEPT_MS,
  );
}

function note(what: string, key?: string) {
  const all = attempts().filter((other) => other.what !== what);
  if (key) all.push({ what, key, at: Date.now() });
  store(UNANSWERED, all.length ? JSON.stringify(all) : "");
}

/** FNV-1a. A body may hold a token, and `crypto.subtle` is absent on plain HTTP. */
function digestOf(text: string): string {
  const step = (hash: bigint, byte: number) =>
    BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return new TextEncoder().encode(text).reduce(step, 0xcbf29ce484222325n).toString(36);
}

/** A response and a refusal both have a status. Only one below 500 says what became of a request. */
const isFinal = (outcome: unknown) => !(Object(outcome).status >= 500);

/**
 * Gives `send` an idempotency key. The same `request` gets the same key, also after a reload, until
 * the api has said yes or no to it.
 */
export async function once<T>(request: string, send: (key: string) => Promise<T>): Promise<T> {
  const what = digestOf(request);
  const key =
    attempts().find((attempt) => attempt.what === what)?.key ??
    crypto.getRandomValues(new Uint32Array(4)).join("-");
  note(what, key);
  try {
    const result = await send(key);
    note(what, isFinal(result) ? undefined : key);
    return result;
  } catch (error) {
    note(what, "status" in Object(error) && isFinal(error) ? undefined : key);
    throw error;
  }
}

/** The person has given up what was unanswered, so the same words later are a new request. */
export function startAfresh() {
  store(UNANSWERED, "");
}
