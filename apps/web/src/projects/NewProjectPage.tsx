import { useQuery } from "@tanstack/react-query";
import { use } from "react";
import { useNavigate } from "react-router";
import { Refusal } from "../api/client";
import { once } from "../api/once";
import type { Project } from "../api/types";
import { DraftForm } from "../design/DraftForm";
import { FormDraft } from "../design/drafts";
import { Choice, TextArea, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { Page } from "../design/Page";
import { toast } from "../design/Toasts";
import { beginSession } from "../start/begin";
import { Problems } from "../status/Problems";
import { createProject, deleteProject, importRepository, projectsQuery } from "./api";
import { MODES } from "./modes";
import { PrivateChoice } from "./PrivateChoice";

/** A project's source cannot be changed later, so a wrong one goes back to the form. */
async function importOrUndo({ id, role }: Project) {
  await importRepository(id).catch(async (error: Error) => {
    if (!(error instanceof Refusal)) throw error;
    // Only an owner can take the project back.
    if (role !== "owner") return toast(error.message, "bad");
    await deleteProject(id);
    // Whatever the status was, the project is gone, so the next try must make another.
    throw new Refusal(422, error.code, error.message);
  });
}

/** Whichever step's answer is lost, the next try finds the same project. */
function create(fields: Fields) {
  const wish = {
    name: fields.text("name"),
    mode: fields.text("mode") as Project["mode"],
    private: fields.has("private"),
    repository: fields.optional("repository"),
    path: fields.optional("path"),
  };
  return once(JSON.stringify(wish), async (key) => {
    const project = await createProject(wish, key);
    if (wish.mode !== "runner") await importOrUndo(project);
    return beginSession(project.id, fields.text("brief"));
  });
}

function Source() {
  const [mode] = use(FormDraft)?.edits.mode ?? [];
  if (mode === "runner") {
    return (
      <p className="muted">
        The project's settings give you a token for <code>crewdock runner</code>, which you start in
        your folder.
      </p>
    );
  }
  return mode === "mounted" ? (
    <TextField
      key="path"
      label="Folder"
      name="path"
      required
      className="mono"
      hint="A git repository under the mount root. Your checked-out branch is never touched."
    />
  ) : (
    <TextField
      key="repository"
      label="Repository"
      name="repository"
      className="mono"
      placeholder="https://github.com/you/project.git"
      hint="A git URL, or a path on the machine that Crewdock runs on. Leave it empty to start from nothing."
    />
  );
}

export function NewProjectPage() {
  const navigate = useNavigate();
  const first = useQuery(projectsQuery).data?.length === 0;
  return (
    <Page
      width="narrow"
      title={first ? "Start your first project" : "New project"}
      lead="Give the team a repository and a brief. It works in a container, and ends with a tested branch for you to review."
    >
      <Problems />
      <DraftForm
        className="card stack"
        draft="new project"
        submit="Create project"
        look="primary"
        run={create}
        onSuccess={(path) => navigate(path)}
      >
        <TextField label="Name" name="name" required />
        <fieldset>
          <legend>Where the files live</legend>
          <div className="columns">
            {Object.entries(MODES).map(([value, about]) => (
              <Choice
                key={value}
                name="mode"
                value={value}
                defaultChecked={value === "container"}
                {...about}
              />
            ))}
          </div>
        </fieldset>
        <Source />
        <PrivateChoice />
        <TextArea
          label="Brief"
          name="brief"
          rows={4}
          placeholder="What should be built or changed?"
          hint="This goes to the Architect. Leave it empty to choose a route, a base and a budget next."
        />
      </DraftForm>
    </Page>
  );
}
