import { Square } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Avatar } from "../agents/Avatar";
import { useTitles } from "../agents/flow";
import { StatusBadge } from "../design/Badge";
import { CommandButton } from "../design/CommandButton";
import { Fold } from "../design/Fold";
import { dollars, sentence } from "../text/format";
import { stopAgent } from "./api";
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
  const base = `/projects/${session.project_id}`;
  return (
    <>
      {session.brief && session.brief !== session.title && (
        <Fold summary={<h2 className="eyebrow">Brief</h2>}>
          <p className="verbatim small">{session.brief}</p>
        </Fold>
      )}
      <Part title="Team" none="Nobody has joined yet.">
        {session.agents.map(({ agent, status }) => (
          <div key={agent} className="row">
            <Avatar agent={agent} />
            <span className="grow truncate">{title(agent)}</span>
            <span className="muted small">
              {status === "awaiting_approval" ? "Waiting" : sentence(status)}
            </span>
            {status !== "idle" && (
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
      <Part title="Container" none="Not started.">
        {container?.status
          ? [
              <Entry key="container" to="/containers" status={container.status}>
                {container.image ?? "Container"}
              </Entry>,
            ]
          : []}
      </Part>
      <Part title="Tasks" none="No plan has been approved.">
        {tasks.map((task) => (
          <Entry
            key={task.id}
            to={`${base}/tasks?session=${session.id}&task=${task.id}`}
            status={task.status}
          >
            {task.title}
          </Entry>
        ))}
      </Part>
      <Part title="Pull requests" none="None yet.">
        {pulls.map((pull) => (
          <Entry key={pull.id} to={`${base}/pulls/${pull.id}`} status={pull.status}>
            {pull.title}
          </Entry>
        ))}
      </Part>
      <div className="stack tight">
        <h2 className="eyebrow">Model cost</h2>
        <p>{dollars(session.cost_usd)}</p>
      </div>
    </>
  );
}
