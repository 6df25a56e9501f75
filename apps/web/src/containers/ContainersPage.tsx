import { useQuery } from "@tanstack/react-query";
import { Boxes, Globe, GlobeLock, type LucideIcon, Play, Square, Trash2 } from "lucide-react";
import { Link } from "react-router";
import type { Container } from "../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { ActionFailed, inboxQuery } from "../approvals/api";
import { Badge, StatusBadge } from "../design/Badge";
import { CommandButton } from "../design/CommandButton";
import { Fold } from "../design/Fold";
import { Page } from "../design/Page";
import { Empty, Loaded, Notice } from "../design/States";
import { Facts } from "../design/Table";
import { MODES } from "../projects/modes";
import { containersQuery, proposeForContainer, type Verb } from "./api";
import { PullProgress } from "./PullProgress";

const VERBS: [Verb, string, LucideIcon][] = [
  ["start", "Start", Play],
  ["stop", "Stop", Square],
  ["grant", "Grant network", Globe],
  ["revoke", "Revoke network", GlobeLock],
  ["remove", "Remove", Trash2],
];

type Props = { container: Container };

function Controls({ container: { project_id, unavailable } }: Props) {
  const propose = async (verb: Verb) => {
    const { result } = await proposeForContainer(project_id, verb);
    if (result?.error) throw new ActionFailed(String(result.error));
  };
  const barred = VERBS.filter(([verb]) => unavailable[verb]);
  const reasons = new Set(barred.map(([verb]) => unavailable[verb]));
  return (
    <div className="stack tight">
      <div className="row">
        {VERBS.map(([verb, label, icon]) => (
          <CommandButton
            key={verb}
            icon={icon}
            disabled={verb in unavailable}
            title={unavailable[verb]}
            run={() => propose(verb)}
          >
            {label}
          </CommandButton>
        ))}
      </div>
      {barred.length > 0 && (
        <Fold
          className="small muted"
          open={barred.length === VERBS.length}
          summary="Why some buttons are off"
        >
          {reasons.size === 1 ? (
            <p>{[...reasons]}</p>
          ) : (
            <Facts
              of={Object.fromEntries(barred.map(([verb, label]) => [label, unavailable[verb]]))}
            />
          )}
        </Fold>
      )}
    </div>
  );
}

function State({
  status,
  image,
  id,
  network,
}: {
  status: string;
  image: string | null;
  id: string | null;
  network: boolean;
}) {
  return (
    <Facts
      of={{
        State: <StatusBadge status={status} />,
        Image: image && <code>{image}</code>,
        Id: id && <code>{id.slice(0, 12)}</code>,
        Network: id && (network ? "Granted" : "None"),
      }}
    />
  );
}

function ContainerCard({ container }: Props) {
  const { project_id, project_name, status, observed } = container;
  const waiting = useQuery(inboxQuery).data?.filter(
    (action) => action.project_id === project_id && action.type.startsWith("container_"),
  );
  const differs =
    observed &&
    status !== "provisioning" &&
    (status === "running") !== (observed.state === "running");
  return (
    <section className="card stack" aria-label={project_name}>
      <div className="row">
        <h2>
          <Link to={`/projects/${project_id}`}>{project_name}</Link>
        </h2>
        <Badge>{MODES[container.mode].label}</Badge>
      </div>
      <div className="columns">
        <div className="stack tight">
          <h3 className="eyebrow">Recorded</h3>
          <State
            status={status ?? "never_started"}
            image={container.image}
            id={container.container_id}
            network={container.network === "egress"}
          />
        </div>
        <div className="stack tight">
          <h3 className="eyebrow">Observed in Docker</h3>
          {observed ? (
            <State
              status={
                observed.paused
                  ? "paused"
                  : observed.state === "missing"
                    ? "no_container"
                    : observed.state
              }
              image={observed.image}
              id={observed.container_id}
              network={observed.network}
            />
          ) : (
            <p className="muted">Docker could not be asked.</p>
          )}
        </div>
      </div>
      {container.pull && <PullProgress pull={container.pull} />}
      {observed?.paused && (
        <Notice tone="warn">
          It was paused outside Crewdock, and runs no command. Unpause it there, or stop it here and
          start it again.
        </Notice>
      )}
      {differs && <Notice tone="warn">Docker and the record differ. {observed.cause}</Notice>}
      {container.failure_reason && (
        <Notice tone={status === "failed" ? "bad" : "plain"}>{container.failure_reason}</Notice>
      )}
      <Controls container={container} />
      {waiting?.map((action) => (
        <ApprovalCard key={action.id} action={action} />
      ))}
    </section>
  );
}

export function ContainersPage() {
  return (
    <Page
      title="Containers"
      lead="Each project's sandbox: what Crewdock recorded, beside what Docker says now."
    >
      <Loaded query={useQuery(containersQuery)}>
        {(containers) =>
          containers.length ? (
            containers.map((container) => (
              <ContainerCard key={container.project_id} container={container} />
            ))
          ) : (
            <Empty icon={Boxes} title="No containers yet">
              Each project gets one, which starts when you hand its architecture to the Infra Lead.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
