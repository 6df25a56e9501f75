import type { Task } from "../api/types";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Ask } from "../design/Dialog";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { Waive } from "../pulls/EvidenceView";
import { WriteBox } from "../session/WriteBox";
import { cancelTask, retryTask, tellTask, waiveTask } from "./api";

export function TaskControls({ task }: { task: Task }) {
  const { role } = useProject();
  if (["merged", "cancelled"].includes(task.status) || !reaches(role, "developer")) return null;
  return (
    <div className="row">
      {task.status !== "gating" && (
        <WriteBox
          label="Message to the agent"
          draftOf={task.id}
          placeholder={task.question ? "Your answer" : "Tell the agent something for its next step"}
          send={(text) => tellTask(task.id, text)}
        />
      )}
      {task.status === "blocked" && (
        <CommandButton look="primary" run={() => retryTask(task.id)}>
          Retry
        </CommandButton>
      )}
      {task.status === "blocked" && (
        <CommandButton run={() => retryTask(task.id, true)}>Retry on the newest base</CommandButton>
      )}
      {task.waivable && reaches(role, "maintainer") && (
        <Waive about={task.id} run={(reason) => waiveTask(task.id, reason)} />
      )}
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
