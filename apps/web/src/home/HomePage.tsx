import { useQuery } from "@tanstack/react-query";
import { FolderGit2, Inbox } from "lucide-react";
import { useState } from "react";
import { Navigate } from "react-router";
import type { Project, Schemas } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Button } from "../design/Button";
import { Card, Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { useMe } from "../login/api";
import { projectsQuery } from "../projects/api";
import { useProjectName } from "../projects/names";
import { reaches } from "../projects/roles";
import { SessionRow } from "../session/SessionRow";
import { nameOf } from "../session/title";
import { StartBox } from "../start/StartBox";
import { Problems } from "../status/Problems";
import { FIRST_PAGE, LARGEST_PAGE, workQuery } from "./api";

type Entry = Schemas["InboxEntry"];

/** What is ready for review leads to its pull request, and says what the gates found. */
function Item({ entry }: { entry: Entry }) {
  const { id, project_id, progress, pull_request_id, verdict, headline } = entry;
  const isReady = progress.state === "delivered";
  return (
    <SessionRow
      to={`/projects/${project_id}/${isReady ? `pulls/${pull_request_id}` : `sessions/${id}`}`}
      title={nameOf(entry)}
      where={useProjectName()(project_id)}
      openedBy={entry.opened_by}
      detail={(isReady && headline) || progress.detail}
      at={entry.active_at}
      badge={<StatusBadge status={(isReady && verdict) || progress.state} />}
    />
  );
}

function Lane({ title, items, more }: { title: string; items: Entry[]; more?: () => void }) {
  if (!items.length && !more) return null;
  return (
    <Card title={title}>
      <div>
        {items.map((entry) => (
          <Item key={entry.id} entry={entry} />
        ))}
      </div>
      {more && <Button onClick={more}>Show older</Button>}
    </Card>
  );
}

function Lanes({ projects }: { projects: Project[] }) {
  const [limit, setLimit] = useState(FIRST_PAGE);
  const older = (more: boolean) =>
    more && limit < LARGEST_PAGE ? () => setLimit(Math.min(2 * limit, LARGEST_PAGE)) : undefined;
  const isWatched = ({ project_id }: Entry) =>
    projects.some(({ id, role }) => id === project_id && role === "viewer");
  return (
    <Loaded query={useQuery(workQuery(limit))}>
      {({ needs_you, working, to_review }) =>
        [needs_you, working, to_review].some(({ items, more }) => items.length || more) ? (
          <>
            <Lane
              title="Needs you"
              items={needs_you.items.filter((entry) => !isWatched(entry))}
              more={older(needs_you.more)}
            />
            <Lane title="Working" items={working.items} />
            <Lane title="Ready to review" items={to_review.items} more={older(to_review.more)} />
            <Lane title="Waits for someone else" items={needs_you.items.filter(isWatched)} />
          </>
        ) : (
          <Empty icon={Inbox} title="All clear">
            No session needs you, is working or is ready to review.
          </Empty>
        )
      }
    </Loaded>
  );
}

function NoProjects() {
  return reaches(useMe().role, "maintainer") ? (
    <Navigate replace to="/projects/new" />
  ) : (
    <Empty icon={FolderGit2} title="No projects yet">
      A maintainer or an owner can create one.
    </Empty>
  );
}

export function HomePage() {
  return (
    <Page title="Inbox">
      <Problems />
      <Loaded query={useQuery(projectsQuery)}>
        {(projects) =>
          projects.length ? (
            <>
              <StartBox projects={projects} draft="start" />
              <Lanes projects={projects} />
            </>
          ) : (
            <NoProjects />
          )
        }
      </Loaded>
    </Page>
  );
}
