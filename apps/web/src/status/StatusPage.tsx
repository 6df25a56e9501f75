import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import type { Schemas } from "../api/types";
import { Badge, StatusBadge } from "../design/Badge";
import { Card, Page } from "../design/Page";
import { Loaded, Notice } from "../design/States";
import { Figures, Table } from "../design/Table";
import { Time } from "../design/Time";
import { useProjectName } from "../projects/names";
import { sentence } from "../text/format";
import { problemsOf, statusQuery } from "./api";
import { Problems } from "./Problems";

type Props = { status: Schemas["Status"] };

function Services({ status }: Props) {
  return (
    <Card title="Services">
      <Table label="Services" columns={["Service", "State", "Instance", "Version", "Details"]}>
        {status.missing.map((name) => (
          <tr key={name}>
            <td>{name}</td>
            <td colSpan={4}>
              <StatusBadge status="missing" />
            </td>
          </tr>
        ))}
        {status.services.map(({ service, instance, version, problems, warnings, details }) => (
          <tr key={service + instance}>
            <td>
              <strong>{service}</strong>
            </td>
            <td>
              {problems.length || warnings?.length ? (
                <Badge tone="warn">Needs attention</Badge>
              ) : (
                <StatusBadge status="ready" />
              )}
            </td>
            <td className="mono">{instance}</td>
            <td>{version}</td>
            <td className="muted">
              {Object.entries(details)
                .map((pair) => pair.join(": "))
                .join(", ")}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Turns({ status }: Props) {
  const nameOf = useProjectName();
  if (!status.turns.length) return <Card title="Live turns" lead="No agent is taking a turn." />;
  return (
    <Card title="Live turns">
      <Table label="Live turns" columns={["Project", "Agent", "State", "Engine", "Since"]}>
        {status.turns.map((turn) => (
          <tr key={turn.id}>
            <td>
              <Link to={`/sessions/${turn.session_id}`}>{nameOf(turn.project_id)}</Link>
            </td>
            <td>{turn.agent}</td>
            <td>{sentence(turn.state)}</td>
            <td className="mono">{turn.engine}</td>
            <td>
              <Time at={turn.created_at} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function StatusPage() {
  return (
    <Page title="Status" lead="The services behind this installation, and what they are doing now.">
      <Loaded query={useQuery(statusQuery)}>
        {(status) => (
          <>
            {!problemsOf(status).length && (
              <Notice tone="good">
                Crewdock {status.version} is ready. Every service answers.
              </Notice>
            )}
            <Problems />
            <Services status={status} />
            <Card
              title="Outbox"
              lead="Recorded messages on their way to the bus. Parked ones could not be sent."
            >
              <Figures
                of={{
                  Waiting: status.outbox.waiting,
                  Lag: `${status.outbox.lag_s.toFixed(1)} s`,
                  Parked: status.outbox.parked,
                }}
              />
            </Card>
            <Turns status={status} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
