import { useQuery } from "@tanstack/react-query";
import { MessagesSquare } from "lucide-react";
import { useState } from "react";
import { Navigate, useParams } from "react-router";
import { Button } from "../design/Button";
import { Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { useProject } from "../projects/api";
import { sessionQuery, sessionsQuery } from "./api";
import { NewSessionDialog } from "./begin";

function NoSession() {
  const [starting, setStarting] = useState(false);
  return (
    <Page title={useProject().name}>
      <Empty
        icon={MessagesSquare}
        title="No sessions yet"
        action={
          <Button look="primary" onClick={() => setStarting(true)}>
            New session
          </Button>
        }
      >
        A session is one piece of work, from a brief to a tested branch.
      </Empty>
      {starting && <NewSessionDialog onClose={() => setStarting(false)} />}
    </Page>
  );
}

/** The newest open session, or else the newest of all. */
export function currentOf<T extends { status: string }>(sessions: T[]): T | undefined {
  return sessions.find((session) => session.status === "open") ?? sessions[0];
}

export function NewestSession() {
  const project = useProject();
  return (
    <Loaded query={useQuery(sessionsQuery(project.id))}>
      {(sessions) =>
        sessions.length ? (
          <Navigate replace to={`/projects/${project.id}/sessions/${currentOf(sessions)?.id}`} />
        ) : (
          <NoSession />
        )
      }
    </Loaded>
  );
}

export function SessionLink() {
  return (
    <Loaded query={useQuery(sessionQuery(useParams().sessionId ?? ""))}>
      {({ id, project_id }) => <Navigate replace to={`/projects/${project_id}/sessions/${id}`} />}
    </Loaded>
  );
}
