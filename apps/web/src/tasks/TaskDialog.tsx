import { useCallback } from "react";
import type { Task } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Dialog } from "../design/Dialog";
import { Notice } from "../design/States";
import { Facts } from "../design/Table";
import { LazyDiff } from "../diff";
import type { Part } from "../diff/types";
import { EvidenceView } from "../pulls/EvidenceView";
import { Markdown } from "../text/Markdown";
import { taskDiffQuery } from "./api";
import { shownStatus } from "./status";
import { TaskControls } from "./TaskControls";

function Changes({ task: { id, commit, status } }: { task: Task }) {
  const source = useCallback(
    (part?: Part) => taskDiffQuery({ id, commit, status }, part),
    [id, commit, status],
  );
  return <LazyDiff source={source} />;
}

export function TaskDialog({
  task,
  all,
  onClose,
}: {
  task: Task;
  all: Task[];
  onClose: () => void;
}) {
  const after = task.depends_on.map((id) => all.find((other) => other.id === id)?.title ?? id);
  return (
    <Dialog wide title={task.title} onClose={onClose}>
      <Facts
        of={{
          Status: <StatusBadge status={shownStatus(task)} />,
          Agent: task.agent,
          After: after.join(", "),
          Branch: <code>{task.branch}</code>,
          Corrections: task.corrections || null,
          "Agent's claim": task.summary,
          Assumed: task.assumptions?.join(" "),
        }}
      />
      {task.detail && (
        <Notice tone={task.status === "blocked" ? "bad" : "plain"}>
          <p className="verbatim">{task.detail}</p>
        </Notice>
      )}
      <TaskControls task={task} />
      <Markdown text={task.description} />
      <EvidenceView evidence={task.evidence} />
      {(task.commit || task.evidence.base) && <Changes task={task} />}
    </Dialog>
  );
}
