import { useQuery } from "@tanstack/react-query";
import { FolderGit2, Plus } from "lucide-react";
import { Link, Navigate } from "react-router";
import type { Project } from "../api/types";
import { inboxQuery } from "../approvals/api";
import { Badge } from "../design/Badge";
import { Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { Time } from "../design/Time";
import { useMe } from "../login/api";
import { count } from "../text/format";
import { projectsQuery } from "./api";
import { MODES } from "./modes";
import { reaches } from "./roles";

function ProjectCard({ project }: { project: Project }) {
  const waiting = useQuery(inboxQuery).data?.filter(
    (action) => action.project_id === project.id,
  ).length;
  return (
    <Link className="card stack tight" to={`/projects/${project.id}`}>
      <div className="row">
        <h2 className="grow truncate">{project.name}</h2>
        {waiting ? <Badge tone="warn">{count(waiting, "approval")}</Badge> : null}
      </div>
      <p className="mono muted truncate">
        {project.repository ?? project.path ?? "New repository"}
      </p>
      <div className="row">
        <Badge>{MODES[project.mode].label}</Badge>
        {project.private && <Badge>Private</Badge>}
        <Time at={project.created_at} />
      </div>
    </Link>
  );
}

export function ProjectsPage() {
  const mayCreate = reaches(useMe().role, "maintainer");
  const none = mayCreate ? (
    <Navigate replace to="/projects/new" />
  ) : (
    <Empty icon={FolderGit2} title="No projects yet">
      A maintainer or an owner can create one.
    </Empty>
  );
  return (
    <Page
      title="Projects"
      actions={
        mayCreate && (
          <Link className="button primary" to="/projects/new">
            <Plus /> New project
          </Link>
        )
      }
    >
      <Loaded query={useQuery(projectsQuery)}>
        {(projects) =>
          projects.length ? (
            <div className="tiles">
              {projects.map((project) => (
                <ProjectCard key={project.id} project={project} />
              ))}
            </div>
          ) : (
            none
          )
        }
      </Loaded>
    </Page>
  );
}
