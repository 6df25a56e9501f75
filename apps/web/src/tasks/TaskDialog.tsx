import { useQuery } from "@tanstack/react-query";
import type { Task } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Ask, Dialog } from "../design/Dialog";
import { Loaded, Notice } from "../design/States";
import { Facts } from "../design/Table";
import { DiffView } from "../pulls/DiffView";
import { EvidenceView, Waive } from "../pulls/EvidenceView";
import { Markdown } from "../text/Markdown";
import { cancelTask, retryTask, taskDiffQuery, waiveTask } from "./api";

function Changes({ task }: { task: Task }) {
  return (
    <Loaded query={useQuery(taskDiffQuery(task))}>{(diff) => <DiffView diff={diff} />}</Loaded>
  );
}

function Controls({ task }: { task: Task }) {
  if (task.status === "merged" || task.status === "cancelled") return null;
  return (
    <div className="row">
      {task.status === "blocked" && (
        <CommandButton look="primary" run={() => retryTask(task.id)}>
          Retry
        </CommandButton>
      )}
      {task.waivable && <Waive run={(reason) => waiveTask(task.id, reason)} />}
      <Ask
        title="Cancel this task?"
        submit="Cancel task"
        danger
        run={() => cancelTask(task.id)}
        trigger={(open) => (
          <Button look="danger" onClick={open}>
            Cancel task…
          </Button>
        )}
      >
        <p>Its agent stops, and its work is left out of the pull request.</p>
      </Ask>
    </div>
  );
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
          Status: <StatusBadge status={task.status} />,
          Agent: task.agent,
          After: after.join(", "),
          Branch: <code>{task.branch}</code>,
          Corrections: task.corrections || null,
          "Agent's claim": task.summary,
        }}
      />
      {task.detail && (
        <Notice tone={task.status === "blocked" ? "bad" : "plain"}>
          <p className="verbatim">{task.detail}</p>
        </Notice>
      )}
      <Controls task={task} />
      <Markdown text={task.description} />
      <EvidenceView evidence={task.evidence} />
      {task.commit && <Changes task={task} />}
    </Dialog>
  );
}
