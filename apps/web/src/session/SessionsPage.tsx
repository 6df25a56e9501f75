import { useQuery } from "@tanstack/react-query";
import { MessagesSquare } from "lucide-react";
import { useState } from "react";
import { Navigate, useParams } from "react-router";
import type { SessionSummary } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Button } from "../design/Button";
import { Card, Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { useProject } from "../projects/api";
import { StartBox } from "../start/StartBox";
import { Problems } from "../status/Problems";
import { SESSIONS_A_PAGE, sessionQuery, sessionsQuery } from "./api";
import { SessionRow } from "./SessionRow";
import { nameOf } from "./title";

function Row({ session }: { session: SessionSummary }) {
  return (
    <SessionRow
      to={`/projects/${session.project_id}/sessions/${session.id}`}
      title={nameOf(session)}
      openedBy={session.opened_by}
      detail={session.progress.detail}
      at={session.created_at}
      badge={<StatusBadge status={session.progress.state} />}
    />
  );
}

export function SessionsPage() {
  const project = useProject();
  const [offset, setOffset] = useState(0);
  return (
    <Page title={project.name}>
      <Problems />
      <StartBox projects={[project]} draft={`${project.id} start`} />
      <Loaded query={useQuery(sessionsQuery(project.id, offset))}>
        {({ items, more }) =>
          items.length ? (
            <Card title="Sessions">
              <div>
                {items.map((session) => (
                  <Row key={session.id} session={session} />
                ))}
              </div>
              {(more || offset > 0) && (
                <div className="row end">
                  <Button disabled={!offset} onClick={() => setOffset(offset - SESSIONS_A_PAGE)}>
                    Newer
                  </Button>
                  <Button disabled={!more} onClick={() => setOffset(offset + SESSIONS_A_PAGE)}>
                    Older
                  </Button>
                </div>
              )}
            </Card>
          ) : (
            <Empty icon={MessagesSquare} title="No sessions yet">
              A session is one piece of work, from a brief to a tested branch.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

export function SessionLink() {
  return (
    <Loaded query={useQuery(sessionQuery(useParams().sessionId ?? ""))}>
      {({ id, project_id }) => <Navigate replace to={`/projects/${project_id}/sessions/${id}`} />}
    </Loaded>
  );
}
