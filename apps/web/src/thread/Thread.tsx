import "./thread.css";
import { useMutation } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, MessagesSquare } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useTitles } from "../agents/flow";
import type { Event, Session } from "../api/types";
import { Button } from "../design/Button";
import { Empty, Failure } from "../design/States";
import type { Work } from "../session/work";
import { fold } from "./fold";
import { type Log, unstored } from "./log";
import { RowView } from "./RowView";
import { type Row, voiceOf } from "./rows";
import { useFollowing } from "./useFollowing";
import { useLog } from "./useLog";

const ESTIMATED_ROW_PX = 48;

function liveRows(log: Log): Row[] {
  return unstored(log).map(({ agent, thread, text }) => ({
    kind: "said",
    live: true,
    key: `live ${thread}`,
    actor: { kind: "agent", id: agent },
    thread,
    text,
    at: "",
  }));
}

/** The brief opens the thread, unless it is there already as the first message. */
function withBrief(rows: Row[], { brief, opened_by, created_at }: Session): Row[] {
  const first = rows.find((row) => row.kind === "message");
  if (!brief || first?.text.trim() === brief.trim()) return rows;
  const actor = { kind: "user", id: opened_by } as const;
  return [
    { kind: "message", key: "brief", text: brief, actor, thread: null, at: created_at },
    ...rows,
  ];
}

function Earlier({ read }: { read: () => Promise<void> }) {
  const reading = useMutation({ mutationFn: read });
  return (
    <div className="earlier">
      <Button busy={reading.isPending} onClick={() => reading.mutate()}>
        Show earlier events
      </Button>
      <Failure error={reading.error} />
    </div>
  );
}

/** Only the rows in view are in the page. `children` come after the last row. */
export function Thread({
  work,
  newest,
  children,
}: {
  work: Work;
  newest: Event[];
  children: ReactNode;
}) {
  const title = useTitles();
  const { log, connected, readEarlier } = useLog(work.session.id, newest);
  const { session } = work;
  const stored = useMemo(() => fold(log.events, title), [log.events, title]);
  const isWhole = !readEarlier;
  const rows = useMemo(
    () => [
      ...(isWhole ? withBrief(stored, session) : stored),
      ...(session.busy ? liveRows(log) : []),
    ],
    [stored, log, session, isWhole],
  );
  const { scroller, content, following, follow } = useFollowing();
  const keyOf = useMemo(() => (index: number) => rows[index]?.key ?? index, [rows]);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ESTIMATED_ROW_PX,
    getItemKey: keyOf,
    anchorTo: "end",
    overscan: 12,
  });

  return (
    <div className="thread-frame">
      <section ref={scroller} className="thread" aria-label="Thread" tabIndex={0}>
        <div ref={content} className="thread-content">
          {readEarlier && <Earlier read={readEarlier} />}
          {!rows.length && session.status === "open" && !session.trial?.alone && (
            <Empty icon={MessagesSquare} title="Tell the team what you need">
              With a clear brief, write to the Architect. To think an idea through first, write to
              the Creative.
            </Empty>
          )}
          <div className="thread-rows" style={{ height: list.getTotalSize() }}>
            {list.getVirtualItems().map(({ index, key, start }) => (
              <div
                key={key}
                ref={list.measureElement}
                data-index={index}
                className="thread-row"
                style={{ top: start }}
              >
                <RowView
                  row={rows[index] as Row}
                  continues={voiceOf(rows[index]) === voiceOf(rows[index - 1])}
                  work={work}
                  progress={log.progress}
                />
              </div>
            ))}
          </div>
          <div className="stack thread-end">{children}</div>
        </div>
      </section>
      <div className="thread-floats">
        {!connected && (
          <span className="badge" data-tone="warn" role="status">
            Reconnecting…
          </span>
        )}
        {!following && (
          <Button icon={ArrowDown} onClick={follow}>
            Latest
          </Button>
        )}
      </div>
    </div>
  );
}
