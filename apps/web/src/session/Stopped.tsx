import { useQuery } from "@tanstack/react-query";
import { CircleAlert, Wallet } from "lucide-react";
import { Link } from "react-router";
import type { Session, Task } from "../api/types";
import { CommandButton } from "../design/CommandButton";
import { DraftForm } from "../design/DraftForm";
import { TextField } from "../design/Field";
import { Loaded } from "../design/States";
import { changeProject, useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { spendQuery } from "../settings/api";
import { retryTask } from "../tasks/api";
import { Output } from "../text/Code";
import { dollars } from "../text/format";
import { Sentence } from "../text/Sentence";
import { changeSession, continueSession } from "./api";
import { NeedCard } from "./NeedCard";
import type { Work } from "./work";

function Why({ detail }: { detail: string }) {
  const [first, ...rest] = detail.split("\n");
  return (
    <>
      <p className="verbatim">
        <Sentence text={first} />
      </p>
      {rest.length > 0 && <Output text={rest.join("\n").trim()} />}
    </>
  );
}

type Budget = {
  id: string;
  whose: string;
  spent: number;
  budget: number;
  /** Absent for someone who may not. */
  raise?: (id: string, settings: { budget_usd: number | null }) => Promise<unknown>;
};

function SpentBudget({ id, whose, spent, budget, raise }: Budget) {
  const form = raise && (
    <DraftForm
      className="row bottom"
      draft={`${id} raise`}
      submit="Raise and go on"
      look="primary"
      run={(fields) => raise(id, { budget_usd: fields.number("budget") })}
    >
      <TextField
        label="New budget in US dollars"
        name="budget"
        type="number"
        min={(Math.floor(spent * 100) + 1) / 100}
        step="any"
        required
      />
    </DraftForm>
  );
  return (
    <NeedCard title={`The ${whose}'s budget is spent`} icon={Wallet} controls={form}>
      <p>
        The {whose} has used {dollars(spent)} of {dollars(budget)}. The work goes on where it
        stopped once {raise ? "you raise" : "a maintainer raises"} that.
      </p>
    </NeedCard>
  );
}

/** Either budget may be the spent one, or both. */
function Budgets({ session: { id, cost_usd, budget_usd } }: { session: Session }) {
  const project = useProject();
  const raise = reaches(project.role, "maintainer") ? changeProject : undefined;
  return (
    <Loaded query={useQuery(spendQuery(project.id))}>
      {(spends) => {
        const spent = spends.reduce((sum, spend) => sum + spend.cost_usd, 0);
        return [
          { id, whose: "session", spent: cost_usd, budget: budget_usd, raise: changeSession },
          { id: project.id, whose: "project", spent, budget: project.budget_usd, raise },
        ].map(
          ({ budget, ...rest }) =>
            budget !== null &&
            rest.spent >= budget && <SpentBudget key={rest.id} budget={budget} {...rest} />,
        );
      }}
    </Loaded>
  );
}

function Blocked({ task }: { task: Task }) {
  const controls = (
    <>
      <CommandButton look="primary" run={() => retryTask(task.id)}>
        Retry
      </CommandButton>
      <CommandButton run={() => retryTask(task.id, true)}>Retry on the newest base</CommandButton>
      <Link className="button" to={`?task=${task.id}`}>
        Open the task
      </Link>
    </>
  );
  return (
    <NeedCard title={`“${task.title}” is blocked`} icon={CircleAlert} controls={controls}>
      <Why detail={task.detail ?? ""} />
    </NeedCard>
  );
}

function Stuck({ session }: { session: Session }) {
  const controls = (
    <>
      <CommandButton look="primary" run={() => continueSession(session.id)}>
        Retry
      </CommandButton>
      {session.trial?.state === "cannot_run" && (
        <Link className="button" to={`/projects/${session.project_id}/architecture`}>
          Edit the architecture
        </Link>
      )}
    </>
  );
  return (
    <NeedCard title="The work has stopped" icon={CircleAlert} controls={controls}>
      <Why detail={session.progress.detail} />
    </NeedCard>
  );
}

/** A blocked task has its card also while other tasks go on. */
export function Stopped({ work: { session, tasks } }: { work: Work }) {
  const { state, need } = session.progress;
  if (need?.kind === "budget") return <Budgets session={session} />;
  const blocked = tasks.filter(({ status }) => status === "blocked");
  if (blocked.length) return blocked.map((task) => <Blocked key={task.id} task={task} />);
  return state === "stuck" && need && <Stuck session={session} />;
}
