import createClient from "openapi-fetch";
import { once } from "./once";
import type { paths } from "./schema";
import type { Whole } from "./types";

const KEY = "Idempotency-Key";

/** The same POST, sent again before an answer has come, carries the same key and so runs once. */
async function fetchOnce(request: Request) {
  if (request.method !== "POST" || request.headers.has(KEY)) return fetch(request);
  return once(`${request.url} ${await request.clone().text()}`, (key) => {
    request.headers.set(KEY, key);
    return fetch(request);
  });
}

/** For a request that is one step of several, which `once` treats as a whole. */
export const keyed = (key: string) => ({ headers: { [KEY]: key } });

export const api = createClient<paths>({
  headers: { "X-Crewdock-Client": "web" },
  fetch: fetchOnce,
});

/** The api answered, and said no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

export class Unreachable extends Error {
  constructor() {
    super("Crewdock does not answer. Check that it is running, then try again.");
  }
}

type Answer<T> = Promise<{ data?: T; error?: unknown; response: Response }>;

export async function answer<T>(request: Answer<T>): Promise<Whole<T>> {
  const { data, error, response } = await request.catch(() => Promise.reject(new Unreachable()));
  if (response.ok) return data as Whole<T>;
  // A proxy in front of the api answers in its own format.
  const { code = "unavailable", detail = `The server answered ${response.status}.` } =
    Object(error);
  throw new Refusal(response.status, code, detail);
}

export async function answerOrNull<T>(request: Answer<T>, absent: 401 | 404) {
  try {
    return await answer(request);
  } catch (error) {
    if (error instanceof Refusal && error.status === absent) return null;
    throw error;
  }
}

type Paging = { limit: number; offset: number };

export async function everyItem<T>(
  page: (query: Paging) => Answer<{ items: T[]; more?: boolean }>,
) {
  const all: Whole<T>[] = [];
  for (;;) {
    const { items, more } = await answer(page({ limit: 200, offset: all.length }));
    all.push(...items);
    if (!more) return all;
  }
}
