import "./tasks.css";
import { useQuery } from "@tanstack/react-query";
import { SquareKanban } from "lucide-react";
import { Link, useSearchParams } from "react-router";
import type { Task } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { useProject } from "../projects/api";
import { sessionsQuery } from "../session/api";
import { nameOf } from "../session/title";
import { count } from "../text/format";
import { tasksQuery } from "./api";
import { shownStatus } from "./status";
import { TaskDialog } from "./TaskDialog";

const COLUMNS: Record<string, Task["status"][]> = {
  Queued: ["queued"],
  "Under way": ["preparing", "working", "gating"],
  Blocked: ["blocked"],
  Finished: ["merged", "cancelled"],
};

function NoTasks() {
  return (
    <Empty icon={SquareKanban} title="No tasks yet">
      They appear with a direct session, or when the Dev Lead's plan is approved.
    </Empty>
  );
}

function TaskCard({ task }: { task: Task }) {
  return (
    <Link className="card stack tight" to={`?session=${task.session_id}&task=${task.id}`}>
      <strong>{task.title}</strong>
      {task.detail && <p className="muted small task-detail">{task.detail}</p>}
      <div className="row">
        <span className="muted small grow truncate">{task.agent}</span>
        <StatusBadge status={shownStatus(task)} />
      </div>
      {task.corrections > 0 && (
        <p className="muted small">{count(task.corrections, "correction")}</p>
      )}
    </Link>
  );
}

function Board({ sessionId }: { sessionId: string }) {
  const [search, setSearch] = useSearchParams();
  return (
    <Loaded query={useQuery(tasksQuery(sessionId))}>
      {(tasks) => {
        if (!tasks.length) return <NoTasks />;
        const opened = tasks.find((task) => task.id === search.get("task"));
        return (
          <div className="columns">
            {Object.entries(COLUMNS).map(([name, statuses]) => {
              const here = tasks.filter((task) => statuses.includes(task.status));
              return (
                <section key={name} className="lane stack tight" aria-label={name}>
                  <h2 className="eyebrow">
                    {name} · {here.length}
                  </h2>
                  {here.map((task) => (
                    <TaskCard key={task.id} task={task} />
                  ))}
                </section>
              );
            })}
            {opened && (
              <TaskDialog
                task={opened}
                all={tasks}
                onClose={() => setSearch({ session: sessionId })}
              />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

export function TasksPage() {
  const [search, setSearch] = useSearchParams();
  const query = useQuery(sessionsQuery(useProject().id));
  const sessions = query.data?.items ?? [];
  const newestOpen = sessions.find(({ status }) => status === "open");
  const sessionId = search.get("session") ?? (newestOpen ?? sessions[0])?.id;
  const picker = sessions.length > 1 && (
    <select
      aria-label="Session"
      value={sessionId}
      onChange={({ target }) => setSearch({ session: target.value })}
    >
      {!sessions.some(({ id }) => id === sessionId) && (
        <option value={sessionId}>An older session</option>
      )}
      {sessions.map((session) => (
        <option key={session.id} value={session.id}>
          {nameOf(session)}
        </option>
      ))}
    </select>
  );
  return (
    <Page
      width="wide"
      title="Tasks"
      lead="Each task has its own checkout, and is merged only after the server has run its gates."
      actions={picker}
    >
      <Loaded query={query}>
        {() => (sessionId ? <Board sessionId={sessionId} /> : <NoTasks />)}
      </Loaded>
    </Page>
  );
}
