import { Square } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Person } from "../account/Person";
import { Avatar } from "../agents/Avatar";
import { useTitles } from "../agents/flow";
import { StatusBadge } from "../design/Badge";
import { CommandButton } from "../design/CommandButton";
import { Fold } from "../design/Fold";
import { Facts } from "../design/Table";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { shownStatus } from "../tasks/status";
import { dollars, sentence, shortCommit } from "../text/format";
import { isWebLink } from "../text/Markdown";
import { stopAgent } from "./api";
import { SessionSettings } from "./SessionSettings";
import type { Work } from "./work";

function Part({ title, none, children }: { title: string; none: string; children: ReactNode[] }) {
  return (
    <div className="stack tight">
      <h2 className="eyebrow">{title}</h2>
      {children.length ? children : <p className="muted small">{none}</p>}
    </div>
  );
}

function Entry({ to, status, children }: { to: string; status: string; children: string }) {
  return (
    <Link className="entry" to={to} title={children}>
      <span className="grow truncate">{children}</span>
      <StatusBadge status={status} />
    </Link>
  );
}

export function Overview({ work: { session, container, tasks, pulls } }: { work: Work }) {
  const title = useTitles();
  const mayChange = reaches(useProject().role, "developer");
  const isOpen = session.status === "open";
  const none = isOpen ? "None yet." : "None.";
  const base = `/projects/${session.project_id}`;
  return (
    <>
      {session.brief && session.brief !== session.title && (
        <Fold summary={<h2 className="eyebrow">Brief</h2>}>
          <p className="verbatim small">{session.brief}</p>
        </Fold>
      )}
      <Facts
        of={{
          Route: sentence(session.route) + (session.unattended ? ", unattended" : ""),
          "Opened by": <Person id={session.opened_by} />,
          Issue: session.issue && isWebLink(session.issue.url) && (
            <a href={session.issue.url} target="_blank" rel="noreferrer">
              #{session.issue.number}
            </a>
          ),
          Base: session.base && (
            <code>
              {session.target} {shortCommit(session.base)}
            </code>
          ),
          Branch: session.commit && <code>{session.branch}</code>,
        }}
      />
      <Part title="Team" none={isOpen ? "No agent is active." : "Its agents left when it closed."}>
        {session.agents.map(({ agent, status }) => (
          <div key={agent} className="row">
            <Avatar agent={agent} />
            <span className="grow truncate">{title(agent)}</span>
            <span className="muted small">
              {status.startsWith("awaiting_") ? "Waiting" : sentence(status)}
            </span>
            {mayChange && status !== "idle" && (
              <CommandButton
                look="quiet"
                icon={Square}
                aria-label={`Stop ${title(agent)}`}
                title="Stop"
                run={() => stopAgent(session.id, agent)}
              />
            )}
          </div>
        ))}
      </Part>
      <Part title="Container" none={session.route === "team" ? "Not started." : "Not needed."}>
        {container?.status && session.route === "team"
          ? [
              <Entry
                key="container"
                to="/containers"
                status={container.observed?.paused ? "paused" : container.status}
              >
                {container.image ?? "Container"}
              </Entry>,
            ]
          : []}
      </Part>
      <Part title="Tasks" none={none}>
        {tasks.map((task) => (
          <Entry key={task.id} to={`?task=${task.id}`} status={shownStatus(task)}>
            {task.title}
          </Entry>
        ))}
      </Part>
      <Part title="Pull requests" none={none}>
        {pulls.map((pull) => (
          <Entry key={pull.id} to={`${base}/pulls/${pull.id}`} status={pull.status}>
            {pull.title}
          </Entry>
        ))}
      </Part>
      <div className="stack tight">
        <h2 className="eyebrow">Model cost</h2>
        <p>
          {dollars(session.cost_usd)}
          {session.budget_usd !== null && ` of ${dollars(session.budget_usd)}`}
        </p>
        {mayChange && isOpen && <SessionSettings session={session} />}
      </div>
    </>
  );
}
