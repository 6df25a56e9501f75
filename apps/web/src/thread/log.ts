import type { Event, KnownEvent, Progress, TextDelta } from "../api/types";

type Stream = { id: string; agent: string; turnId: string; text: string; nextOffset: number };

/** A run of stored events without gaps, and what is live on top of it. */
export type Log = {
  events: readonly Event[];
  streams: Readonly<Record<string, Stream>>;
  progress: Readonly<Record<string, Progress>>;
};

export const EMPTY_LOG: Log = { events: [], streams: {}, progress: {} };

const LIVE_OUTPUT_CHARACTERS = 4000;

export function lastSeq(log: Log): number {
  return log.events.at(-1)?.seq ?? 0;
}

function without<T>(record: Readonly<Record<string, T>>, key: string) {
  const { [key]: _, ...rest } = record;
  return rest;
}

export function withEvent(log: Log, event: Event): Log {
  if (event.seq <= lastSeq(log)) return log;
  const { type, payload } = event as KnownEvent;
  return {
    ...log,
    events: [...log.events, event],
    progress: type === "action.ended" ? without(log.progress, payload.action_id) : log.progress,
  };
}

export function withEarlier(log: Log, earlier: readonly Event[]): Log {
  const first = log.events[0]?.seq ?? Number.POSITIVE_INFINITY;
  return { ...log, events: [...earlier.filter((event) => event.seq < first), ...log.events] };
}

/** Deltas are not stored, so a reload misses some. The gap shows until the whole text arrives. */
export function withDelta(log: Log, delta: TextDelta): Log {
  const known = log.streams[delta.thread];
  const { text, nextOffset } = known?.id === delta.stream_id ? known : { text: "", nextOffset: 0 };
  if (delta.offset < nextOffset) return log;
  const stream = {
    id: delta.stream_id,
    agent: delta.agent,
    turnId: delta.turn_id,
    text: text + (delta.offset > nextOffset ? "…" : "") + delta.text,
    // Offsets count code points, and `length` counts UTF-16 units.
    nextOffset: delta.offset + [...delta.text].length,
  };
  return { ...log, streams: { ...log.streams, [delta.thread]: stream } };
}

export function withProgress(log: Log, news: Progress): Log {
  const before = news.kind === "output" ? (log.progress[news.action_id]?.text ?? "") : "";
  const text = (before + news.text).slice(-LIVE_OUTPUT_CHARACTERS);
  return { ...log, progress: { ...log.progress, [news.action_id]: { ...news, text } } };
}

/** Deltas and stored events travel apart, so either may overtake the other. */
export function unstored({ events, streams }: Log) {
  return Object.entries(streams)
    .map(([thread, stream]) => ({ thread, ...stream }))
    .filter(({ thread, turnId, text }) => {
      const ofTurn = events.filter((event) => event.turn_id === turnId);
      if (ofTurn.some((event) => event.type === "agent.done")) return false;
      const stored = ofTurn.findLast(
        (event) => event.type === "agent.response" && event.thread === thread,
      );
      return !String(stored?.payload.text ?? "").includes(text.split("…").at(-1)?.trim() ?? "");
    });
}
