import "./start.css";
import { useQuery } from "@tanstack/react-query";
import { type KeyboardEvent, use } from "react";
import { useNavigate } from "react-router";
import { store, stored } from "../api/stored";
import type { Project } from "../api/types";
import { architectureQuery } from "../architecture/api";
import { DraftForm } from "../design/DraftForm";
import { FormDraft } from "../design/drafts";
import { Choice, SelectField, TextArea, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { reaches } from "../projects/roles";
import { openSession } from "../session/api";
import { BudgetField, settingsIn } from "../session/SessionSettings";
import { titleOf } from "../session/title";
import { ROUTES } from "./begin";

const LAST_PROJECT = "crewdock.project";

type Route = keyof typeof ROUTES;
type Offered = [Project, ...Project[]];

function projectOf(offered: Offered, id?: string): Project {
  return offered.find((one) => one.id === (id || stored(LAST_PROJECT))) ?? offered[0];
}

function start(project: Project, fields: Fields) {
  const brief = fields.text("brief");
  const route = fields.text("route") as Route;
  store(LAST_PROJECT, project.id);
  return openSession(project.id, {
    title: titleOf(brief),
    brief: brief || null,
    route,
    base: fields.optional("base"),
    branch: fields.optional("branch"),
    module: fields.optional("module"),
    ask_architect: route === "team" && brief !== "",
    ...settingsIn(fields),
  });
}

function submitOnControlEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    event.currentTarget.form?.requestSubmit();
}

function ModuleField({ project }: { project: Project }) {
  const modules = useQuery(architectureQuery(project.id)).data?.modules ?? [];
  if (modules.length < 2) return null;
  return (
    <SelectField label="Module" name="module">
      <option value="">From the brief</option>
      {modules.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </SelectField>
  );
}

function Wish({ offered }: { offered: Offered }) {
  const edits = use(FormDraft)?.edits;
  const project = projectOf(offered, edits?.project?.[0]);
  const route = (edits?.route?.[0] ?? project.default_route) as Route;
  return (
    <>
      <TextArea
        label="Brief"
        name="brief"
        required={route === "direct"}
        placeholder={`What should be built or changed?${project.forge ? " Or paste an issue's address." : ""}`}
        onKeyDown={submitOnControlEnter}
      />
      <div className="start-options">
        {offered.length > 1 && (
          <SelectField label="Project" name="project" defaultValue={project.id}>
            {offered.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </SelectField>
        )}
        <SelectField label="Route" name="route" defaultValue={project.default_route}>
          {Object.entries(ROUTES).map(([name, { label }]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </SelectField>
        {route === "direct" && <ModuleField project={project} />}
        <TextField
          label="Base"
          name="base"
          className="mono"
          placeholder={project.imported?.default_branch ?? "Default branch"}
        />
        <TextField label="New branch" name="branch" className="mono" placeholder="crewdock/…" />
        <BudgetField />
      </div>
      <p className="muted small">
        In <strong>{project.name}</strong>. {ROUTES[route].hint}
        {route === "team" && " With no brief, you can talk the idea through first."}
      </p>
      <Choice
        type="checkbox"
        name="unattended"
        label="Work unattended"
        hint="Confirms, hands over and approves the plan as you. Ceilings and ask rules still wait."
      />
    </>
  );
}

/** Opens a session in one of `projects`. Someone who may do so in none of them sees nothing. */
export function StartBox({ projects, draft }: { projects: Project[]; draft: string }) {
  const navigate = useNavigate();
  const [first, ...others] = projects.filter(({ role }) => reaches(role, "developer"));
  if (!first) return null;
  const offered: Offered = [first, ...others];
  return (
    <DraftForm
      className="card start"
      label="Start work"
      draft={draft}
      submit="Start session"
      look="primary"
      run={(fields) => start(projectOf(offered, fields.text("project")), fields)}
      onSuccess={({ id, project_id }) => navigate(`/projects/${project_id}/sessions/${id}`)}
    >
      <Wish offered={offered} />
    </DraftForm>
  );
}
