import { ArrowRight, FileDiff } from "lucide-react";
import { Link } from "react-router";
import { useFlow, useTitles } from "../agents/flow";
import type { Handoff, Task } from "../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { ACTION_NAMES, VERDICTS } from "../approvals/words";
import { StatusBadge } from "../design/Badge";
import { CommandButton } from "../design/CommandButton";
import { Card } from "../design/Page";
import { Facts } from "../design/Table";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { Checks } from "../pulls/EvidenceView";
import { awaitsReview, ReviewCard } from "../pulls/ReviewCard";
import { acceptHandoff } from "./api";
import { Needs } from "./Needs";
import type { Work } from "./work";

function HandoffCard({ handoff: { id, from_agent, to_agent } }: { handoff: Handoff }) {
  const may = reaches(useProject().role, "developer");
  const flow = useFlow();
  const title = useTitles();
  const target = flow.find((agent) => agent.name === to_agent);
  const gives = flow
    .find((agent) => agent.name === from_agent)
    ?.hands_to.find((edge) => edge.to === to_agent)?.gives;
  const seeds = Object.entries(target?.seeds ?? {}).map(
    ([type, mode]) =>
      `${ACTION_NAMES[type as keyof typeof ACTION_NAMES]}: ${VERDICTS[mode].label.toLowerCase()}`,
  );
  return (
    <section className="card stack decision" aria-label={`Handoff to ${title(to_agent)}`}>
      <div className="row">
        <ArrowRight />
        <h2>Hand over to {title(to_agent)}</h2>
        {from_agent && <span className="muted">from {title(from_agent)}</span>}
      </div>
      <Facts
        of={{
          Receives: gives?.join(", ").replaceAll("_", " "),
          Produces: target?.produces,
          "Sets rules": seeds.join(" · "),
        }}
      />
      {may && (
        <div>
          <CommandButton look="primary" run={() => acceptHandoff(id)}>
            Accept handoff
          </CommandButton>
        </div>
      )}
    </section>
  );
}

function UnderWay({ task }: { task: Task }) {
  return (
    <Link className="card entry" to={`?task=${task.id}`}>
      <FileDiff />
      <span className="grow truncate">Changes so far: {task.title}</span>
      <StatusBadge status={task.status} />
    </Link>
  );
}

/** Everything that waits for a person, each as its own card. */
export function Decisions({ work }: { work: Work }) {
  const { session, offers, approvals, pulls, tasks } = work;
  return (
    <>
      {session.trial?.alone && session.trial.report && (
        <Card title="Check">
          <div>
            <Checks report={session.trial.report} />
          </div>
        </Card>
      )}
      {tasks
        .filter(({ status, question }) => !question && ["working", "gating"].includes(status))
        .map((task) => (
          <UnderWay key={task.id} task={task} />
        ))}
      <Needs work={work} />
      {offers.map((handoff) => (
        <HandoffCard key={handoff.id} handoff={handoff} />
      ))}
      {approvals.map((action) => (
        <ApprovalCard key={action.id} action={action} />
      ))}
      {pulls.filter(awaitsReview).map((pull) => (
        <ReviewCard key={pull.id} pull={pull} />
      ))}
    </>
  );
}
