import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { cache } from "../api/cache";
import { answer, api } from "../api/client";
import type { Event } from "../api/types";
import {
  EMPTY_LOG,
  type Log,
  lastSeq,
  withDelta,
  withEarlier,
  withEvent,
  withProgress,
} from "./log";

const PAGE_EVENTS = 500;
const RECONNECT_MS = 1000;
const REDRAW_MS = 40;
const CHANGES_STATE =
  /^(agent\.(status|activated|done)|(handoff|action|task|pull_request|artifact|architecture|container|message|correction|session|user)\.)/;

async function eventsBefore(session_id: string, before: number) {
  const params = { path: { session_id }, query: { before, limit: PAGE_EVENTS } };
  return (await answer(api.GET("/v1/sessions/{session_id}/events", { params }))).items;
}

/** Runs `work` soon, never twice at once, and once more if it was asked for meanwhile. */
function coalesced(work: () => unknown, delayMs: number) {
  let asked = false;
  let running = false;
  return async () => {
    asked = true;
    if (running) return;
    running = true;
    while (asked) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      asked = false;
      await work();
    }
    running = false;
  };
}

const refreshState = coalesced(() => cache.invalidateQueries({ queryKey: ["live"] }), 150);

type Update = (change: (log: Log) => Log) => void;

function follow(
  sessionId: string,
  after: number,
  update: Update,
  connected: (is: boolean) => void,
) {
  let source: EventSource | undefined;
  let retry: ReturnType<typeof setTimeout>;
  let waiting: ((log: Log) => Log)[] = [];
  const redraw = coalesced(() => {
    const changes = waiting;
    waiting = [];
    update((log) => changes.reduce((changed, change) => change(changed), log));
  }, REDRAW_MS);
  const apply: Update = (change) => {
    waiting.push(change);
    void redraw();
  };
  const connect = () => {
    source = new EventSource(`/v1/sessions/${sessionId}/events/stream?after=${after}`);
    source.onopen = () => connected(true);
    source.onmessage = ({ data }) => {
      const event: Event = JSON.parse(data);
      after = event.seq;
      apply((log) => withEvent(log, event));
      if (CHANGES_STATE.test(event.type)) void refreshState();
    };
    source.addEventListener("delta", ({ data }) =>
      apply((log) => withDelta(log, JSON.parse(data))),
    );
    source.addEventListener("progress", ({ data }) =>
      apply((log) => withProgress(log, JSON.parse(data))),
    );
    // A browser gives up for good after an error status, which a proxy gives during a restart.
    source.onerror = () => {
      hangUp();
      connected(false);
      retry = setTimeout(connect, RECONNECT_MS);
    };
  };
  const hangUp = () => {
    source?.close();
    clearTimeout(retry);
  };
  // A browser allows six connections to a host, so a tab that nobody sees gives its own back.
  const whileVisible = () => {
    hangUp();
    if (!document.hidden) connect();
  };
  whileVisible();
  document.addEventListener("visibilitychange", whileVisible);
  return () => {
    document.removeEventListener("visibilitychange", whileVisible);
    hangUp();
  };
}

/** Where a thread starts: its newest page, read afresh on each visit. */
export function useNewestPage(sessionId: string, newestSeq: number) {
  return useQuery({
    queryKey: ["newest-page", sessionId],
    queryFn: () => eventsBefore(sessionId, newestSeq + 1),
    staleTime: "static",
    gcTime: 0,
  });
}

export function useLog(sessionId: string, newest: Event[]) {
  const [log, setLog] = useState<Log>({ ...EMPTY_LOG, events: newest });
  const [connected, setConnected] = useState(true);
  useEffect(
    () => follow(sessionId, lastSeq({ ...EMPTY_LOG, events: newest }), setLog, setConnected),
    [sessionId, newest],
  );

  const first = log.events[0]?.seq ?? 1;
  const readEarlier = async () => {
    const earlier = await eventsBefore(sessionId, first);
    setLog((current) => withEarlier(current, earlier));
  };
  return { log, connected, readEarlier: first > 1 ? readEarlier : undefined };
}
