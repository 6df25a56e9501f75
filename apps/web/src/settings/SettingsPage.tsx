import "./settings.css";
import { Link, NavLink, Outlet } from "react-router";
import { Page } from "../design/Page";
import { useProject } from "../projects/api";

export function SettingsPage() {
  const project = useProject();
  return (
    <Page
      title="Settings"
      lead={
        <>
          For {project.name}. API tokens are under <Link to="/account">Tokens and people</Link>.
        </>
      }
    >
      <nav className="tabs" aria-label="Settings">
        <NavLink to="." end>
          General
        </NavLink>
        <NavLink to="permissions">Permissions</NavLink>
        <NavLink to="spending">Models and spend</NavLink>
        <NavLink to="forge">Forge</NavLink>
        <NavLink to="notices">Notices</NavLink>
        <NavLink to="members">Members</NavLink>
      </nav>
      <Outlet context={project} />
    </Page>
  );
}
