import { useQuery } from "@tanstack/react-query";
import {
  Activity,
  Bot,
  Boxes,
  FolderGit2,
  GitPullRequest,
  Hand,
  Inbox,
  LayoutGrid,
  type LucideIcon,
  MessagesSquare,
  Network,
  Settings,
  SquareKanban,
} from "lucide-react";
import { type ReactNode, use } from "react";
import { Link, NavLink, useParams } from "react-router";
import { projectsQuery } from "../projects/api";
import { problemsOf, statusQuery } from "../status/api";
import { Brand } from "./Brand";
import { WaitingCount } from "./title";
import { UserMenu } from "./UserMenu";

function Item({ to, icon: Icon, children }: { to: string; icon: LucideIcon; children: ReactNode }) {
  return (
    <NavLink to={to} end={to === "/" || to === "/projects"} className="nav-item">
      <Icon />
      {children}
    </NavLink>
  );
}

function ProjectPages({ id }: { id: string }) {
  const base = `/projects/${id}`;
  return (
    <div className="nav-pages">
      <Item to={`${base}/sessions`} icon={MessagesSquare}>
        Sessions
      </Item>
      <Item to={`${base}/architecture`} icon={Network}>
        Architecture
      </Item>
      <Item to={`${base}/tasks`} icon={SquareKanban}>
        Tasks
      </Item>
      <Item to={`${base}/pulls`} icon={GitPullRequest}>
        Pull requests
      </Item>
      <Item to={`${base}/agents`} icon={Bot}>
        Agents
      </Item>
      <Item to={`${base}/settings`} icon={Settings}>
        Settings
      </Item>
    </div>
  );
}

export function Sidebar() {
  const { projectId } = useParams();
  const waiting = use(WaitingCount);
  const projects = useQuery(projectsQuery).data ?? [];
  const status = useQuery(statusQuery).data;
  const problems = status ? problemsOf(status).length : 0;
  return (
    <nav className="sidebar" aria-label="Main">
      <Brand />
      <div className="nav-items">
        <Item to="/" icon={Inbox}>
          Inbox
        </Item>
        <Item to="/approvals" icon={Hand}>
          Approvals {waiting > 0 && <span className="count">{waiting}</span>}
        </Item>
        <Item to="/projects" icon={LayoutGrid}>
          Projects
        </Item>
        <Item to="/containers" icon={Boxes}>
          Containers
        </Item>
        <Item to="/status" icon={Activity}>
          Status {problems > 0 && <span className="count">{problems}</span>}
        </Item>
        {projects.length > 0 && <p className="eyebrow">Your projects</p>}
        {projects.map(({ id, name }) => (
          <div key={id}>
            <Link to={`/projects/${id}`} className="nav-item" data-open={id === projectId}>
              <FolderGit2 />
              <span className="truncate">{name}</span>
            </Link>
            {id === projectId && <ProjectPages id={id} />}
          </div>
        ))}
      </div>
      <UserMenu />
    </nav>
  );
}
