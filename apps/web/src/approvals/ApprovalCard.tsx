import "./approvals.css";
import { useQuery } from "@tanstack/react-query";
import { Check, Hand } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Person } from "../account/Person";
import { useTitles } from "../agents/flow";
import { cache } from "../api/cache";
import type { Action } from "../api/types";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Ask } from "../design/Dialog";
import { TextArea } from "../design/Field";
import { Fold } from "../design/Fold";
import { Time } from "../design/Time";
import { toast } from "../design/Toasts";
import { useRoleIn } from "../projects/names";
import { reaches } from "../projects/roles";
import { taskQuery } from "../tasks/api";
import { Sentence } from "../text/Sentence";
import { AlwaysAllow } from "./AlwaysAllow";
import { approve, outcomeOf, reject } from "./api";
import { Proposal } from "./Proposal";
import { Reasons } from "./Reasons";
import { deciding, needsAPersonEachTime } from "./why";
import { ACTION_NAMES } from "./words";

/** The card goes as soon as it is approved, so a failure afterwards has to be said elsewhere. */
async function approveAndWatch({ id, type }: Action, always: boolean) {
  await approve(id, always);
  void outcomeOf(id)
    .catch((error: Error) => toast(`${ACTION_NAMES[type]}: ${error.message}`, "bad"))
    .then(() => cache.invalidateQueries());
}

function Decide({ action }: { action: Action }) {
  const role = useRoleIn(action.project_id);
  if (!reaches(role, action.minimum_role)) {
    return (
      <p className="muted">
        Deciding this takes a {action.minimum_role}, and you are a {role} here.
      </p>
    );
  }
  return (
    <div className="row">
      <CommandButton look="primary" icon={Check} run={() => approveAndWatch(action, false)}>
        Approve
      </CommandButton>
      <Ask
        title="Reject this action"
        about={action.id}
        submit="Reject"
        danger
        run={(fields) => reject(action.id, fields.optional("reason"))}
        trigger={(open) => <Button onClick={open}>Reject…</Button>}
      >
        <TextArea
          label="Reason"
          name="reason"
          autoFocus
          hint="Optional. An agent that proposed this reads it, so say what to do instead."
        />
      </Ask>
      {reaches(role, "maintainer") && !needsAPersonEachTime(action) && (
        <AlwaysAllow actionId={action.id} run={() => approveAndWatch(action, true)} />
      )}
    </div>
  );
}

function ForTask({ action: { project_id, session_id }, id }: { action: Action; id: string }) {
  const title = useQuery(taskQuery(id)).data?.title;
  return (
    <p>
      <span className="muted">For the task</span>{" "}
      <Link to={`/projects/${project_id}/tasks?session=${session_id}&task=${id}`}>
        {title ?? id}
      </Link>
    </p>
  );
}

export function ApprovalCard({ action, where }: { action: Action; where?: ReactNode }) {
  const title = useTitles();
  const { kind, id } = action.proposed_by;
  const name =
    action.payload.network === "egress" && action.type === "container_network"
      ? "Grant the network"
      : ACTION_NAMES[action.type];
  return (
    <section className="card stack decision" aria-label={`Approval: ${name}`}>
      <div className="row">
        <Hand />
        <h2>{name}</h2>
        <span className="muted grow">
          proposed by {{ agent: title(id), server: "Crewdock", user: <Person id={id} /> }[kind]}
          {where}
        </span>
        <Time at={action.created_at} />
      </div>
      <div className="stack tight">
        {action.task_id && <ForTask action={action} id={action.task_id} />}
        <Proposal action={action} />
      </div>
      <Fold
        summary={
          <span className="small">
            <strong>Why you are asked:</strong> <Sentence text={deciding(action.reasons)?.text} />
          </span>
        }
      >
        <Reasons reasons={action.reasons} />
      </Fold>
      <Decide action={action} />
    </section>
  );
}
