import { Link } from "react-router";
import { CommandButton } from "../design/CommandButton";
import { Notice } from "../design/States";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { tellTask } from "../tasks/api";
import { continueSession, reopenSession } from "./api";
import { Composer } from "./Composer";
import { Queue } from "./Queue";
import { WriteBox } from "./WriteBox";
import type { Work } from "./work";

const READING = ["queued", "preparing", "working", "blocked"];

/** Steers the direct route's task while its agent can still read, and else continues the session. */
function FollowUp({ work: { session, tasks } }: { work: Work }) {
  const task = tasks.find(({ status }) => READING.includes(status));
  const steered = task?.status === "blocked" ? undefined : task;
  return (
    <WriteBox
      label="Message"
      draftOf={session.id}
      placeholder={task ? "Tell the agent something" : "Ask for more on the same branch"}
      send={(text) => (steered ? tellTask(steered.id, text) : continueSession(session.id, text))}
    />
  );
}

function Closed({ work: { session, tasks } }: { work: Work }) {
  const mayReopen = session.route === "team" || (!tasks.length && !session.trial?.alone);
  return (
    <div className="row">
      <p className="muted grow">This session is closed.</p>
      {mayReopen && <CommandButton run={() => reopenSession(session.id)}>Reopen</CommandButton>}
      <Link className="button" to={`/projects/${session.project_id}/sessions`}>
        New session
      </Link>
    </div>
  );
}

export function Foot({ work }: { work: Work }) {
  const { session, tasks } = work;
  if (!reaches(useProject().role, "developer"))
    return <Notice>As a viewer you can follow this session, but not write in it.</Notice>;
  const isOpen = session.status === "open";
  const converses = isOpen && session.route === "team";
  const takesMore = !session.trial?.alone && (isOpen || tasks.length > 0);
  return (
    <>
      <Queue session={session} />
      {converses && <Composer session={session} hasTasks={tasks.length > 0} />}
      {!converses && takesMore && <FollowUp work={work} />}
      {!isOpen && <Closed work={work} />}
    </>
  );
}
