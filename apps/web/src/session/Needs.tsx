import { useQuery } from "@tanstack/react-query";
import { MessageCircleQuestion, Network, Users } from "lucide-react";
import { Link } from "react-router";
import { useTitles } from "../agents/flow";
import type { Session, Task } from "../api/types";
import { ToConfirm } from "../architecture/ToConfirm";
import { CommandButton } from "../design/CommandButton";
import { Loaded } from "../design/States";
import { tellTask } from "../tasks/api";
import { confirmArchitecture, proposalQuery, releaseLead } from "./api";
import { NeedCard } from "./NeedCard";
import { Stopped } from "./Stopped";
import { WriteBox } from "./WriteBox";
import type { Work } from "./work";

function Confirm({ session: { id, project_id } }: { session: Session }) {
  return (
    <Loaded query={useQuery(proposalQuery(id))}>
      {(proposal) => (
        <NeedCard
          title="Confirm the architecture"
          icon={Network}
          controls={
            <>
              <CommandButton look="primary" run={() => confirmArchitecture(id, proposal.digest)}>
                Confirm architecture
              </CommandButton>
              <Link className="button" to={`/projects/${project_id}/architecture`}>
                See or edit
              </Link>
            </>
          }
        >
          <ToConfirm proposal={proposal} />
        </NeedCard>
      )}
    </Loaded>
  );
}

function Question({ task }: { task: Task }) {
  const box = (
    <WriteBox
      label="Answer"
      draftOf={task.id}
      placeholder="Your answer"
      send={(text) => tellTask(task.id, text)}
    />
  );
  return (
    <NeedCard title={`A question on “${task.title}”`} icon={MessageCircleQuestion} controls={box}>
      <p className="verbatim">{task.question}</p>
    </NeedCard>
  );
}

function Lead({ holder, lead, why }: { holder: string; lead: string; why: string }) {
  const title = useTitles()(lead);
  const controls = (
    <>
      <CommandButton look="primary" run={() => releaseLead(holder, lead)}>
        Release it there
      </CommandButton>
      <Link className="button" to={`/sessions/${holder}`}>
        Open that session
      </Link>
    </>
  );
  return (
    <NeedCard title={`Another session has the ${title}`} icon={Users} controls={controls}>
      <p>{why}</p>
    </NeedCard>
  );
}

/** What the session's progress asks of a person, apart from handoffs and actions. */
export function Needs({ work }: { work: Work }) {
  const { session, tasks } = work;
  const { detail, need } = session.progress;
  return (
    <>
      {need?.kind === "confirm" && <Confirm session={session} />}
      {need?.kind === "lead" && need.id && need.agent && (
        <Lead holder={need.id} lead={need.agent} why={detail} />
      )}
      <Stopped work={work} />
      {tasks.map((task) => task.question && <Question key={task.id} task={task} />)}
    </>
  );
}
