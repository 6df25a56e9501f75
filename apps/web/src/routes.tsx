import { createBrowserRouter, Navigate } from "react-router";
import { AccountPage } from "./account/AccountPage";
import { AgentsPage } from "./agents/AgentsPage";
import { InboxPage } from "./approvals/InboxPage";
import { ArchitecturePage } from "./architecture/ArchitecturePage";
import { ContainersPage } from "./containers/ContainersPage";
import { lazily } from "./design/lazily";
import { HomePage } from "./home/HomePage";
import { LoginLink, SignedIn } from "./login/Login";
import { NewProjectPage } from "./projects/NewProjectPage";
import { ProjectFrame } from "./projects/ProjectFrame";
import { ProjectsPage } from "./projects/ProjectsPage";
import { PullRequestsPage } from "./pulls/PullRequestsPage";
import { SessionPage } from "./session/SessionPage";
import { SessionLink, SessionsPage } from "./session/SessionsPage";
import { Forge } from "./settings/Forge";
import { General } from "./settings/General";
import { Members } from "./settings/Members";
import { Notices } from "./settings/Notices";
import { Permissions } from "./settings/Permissions";
import { SettingsPage } from "./settings/SettingsPage";
import { Spending } from "./settings/Spending";
import { Crashed, NotFound } from "./shell/Lost";
import { Shell } from "./shell/Shell";
import { StatusPage } from "./status/StatusPage";
import { TasksPage } from "./tasks/TasksPage";

const PullRequestPage = lazily(
  async () => (await import("./pulls/PullRequestPage")).PullRequestPage,
);

const settings = [
  { index: true, Component: General },
  { path: "permissions", Component: Permissions },
  { path: "forge", Component: Forge },
  { path: "members", Component: Members },
  { path: "notices", Component: Notices },
  { path: "spending", Component: Spending },
];

const project = [
  { index: true, element: <Navigate replace to="sessions" /> },
  { path: "sessions", Component: SessionsPage },
  { path: "sessions/:sessionId", Component: SessionPage },
  { path: "architecture", Component: ArchitecturePage },
  { path: "tasks", Component: TasksPage },
  { path: "pulls", Component: PullRequestsPage },
  { path: "pulls/:pullRequestId", Component: PullRequestPage },
  { path: "agents", Component: AgentsPage },
  { path: "settings", Component: SettingsPage, children: settings },
];

const pages = [
  { index: true, Component: HomePage },
  { path: "projects", Component: ProjectsPage },
  { path: "projects/new", Component: NewProjectPage },
  { path: "projects/:projectId", Component: ProjectFrame, children: project },
  { path: "sessions/:sessionId", Component: SessionLink },
  { path: "approvals", Component: InboxPage },
  { path: "containers", Component: ContainersPage },
  { path: "status", Component: StatusPage },
  { path: "account", Component: AccountPage },
  { path: "*", Component: NotFound },
];

export const router = createBrowserRouter([
  { path: "login", Component: LoginLink },
  {
    element: (
      <SignedIn>
        <Shell />
      </SignedIn>
    ),
    ErrorBoundary: Crashed,
    children: [{ ErrorBoundary: Crashed, children: pages }],
  },
]);
