import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import type { PullRequest, Task } from "../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { inboxQuery } from "../approvals/api";
import { StatusBadge } from "../design/Badge";
import { CommandButton } from "../design/CommandButton";
import { Card } from "../design/Page";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { sessionQuery } from "../session/api";
import { tasksQuery } from "../tasks/api";
import { shownStatus } from "../tasks/status";
import { TaskControls } from "../tasks/TaskControls";
import { Sentence } from "../text/Sentence";
import { proposeAsItIs } from "./api";

export const taskPath = ({ project_id, session_id }: PullRequest, id: string) =>
  `/projects/${project_id}/tasks?session=${session_id}&task=${id}`;

function Unfinished({ pull, task }: { pull: PullRequest; task: Task }) {
  return (
    <div className="stack tight comment">
      <div className="row">
        <Link className="grow" to={taskPath(pull, task.id)}>
          {task.title}
        </Link>
        <StatusBadge status={shownStatus(task)} />
      </div>
      {task.detail && <p className="verbatim">{task.detail}</p>}
      {(task.status === "blocked" || task.question) && <TaskControls task={task} />}
    </div>
  );
}

/** What has become of the changes that were asked for, with whatever gets them moving again. */
export function Correction({ pull }: { pull: PullRequest }) {
  const isCode = pull.kind === "code";
  const may = reaches(useProject().role, "maintainer");
  const session = useQuery(sessionQuery(pull.session_id)).data;
  const tasks = useQuery({ ...tasksQuery(pull.session_id), enabled: isCode }).data ?? [];
  const approvals = useQuery(inboxQuery).data?.filter((one) => one.session_id === pull.session_id);
  if (!session) return null;
  const unfinished = tasks.filter(
    ({ status }) => isCode && !["merged", "cancelled"].includes(status),
  );
  const { state, detail } = session.progress;
  const isAbandoned = isCode && !unfinished.length && !approvals?.length && state !== "working";
  return (
    <>
      <Card title="Correction" actions={<StatusBadge status={state} />}>
        {!unfinished.length && (
          <p className="verbatim">
            <Sentence text={detail} />
          </p>
        )}
        {unfinished.map((task) => (
          <Unfinished key={task.id} pull={pull} task={task} />
        ))}
        {isAbandoned && may && (
          <div>
            <CommandButton run={() => proposeAsItIs(pull.session_id)}>
              Go on without it
            </CommandButton>
          </div>
        )}
      </Card>
      {approvals?.map((action) => (
        <ApprovalCard key={action.id} action={action} />
      ))}
    </>
  );
}
