import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { useCommand } from "../api/cache";
import type { Project } from "../api/types";
import { Button } from "../design/Button";
import { Choice, TextField } from "../design/Field";
import { type Fields, submitting } from "../design/form";
import { Page } from "../design/Page";
import { Failure } from "../design/States";
import { toast } from "../design/Toasts";
import { BriefField, beginSession } from "../session/begin";
import { Problems } from "../status/Problems";
import { createProject, deleteProject, importRepository, projectsQuery } from "./api";
import { MODES } from "./modes";

async function create(fields: Fields) {
  const mode = fields.text("mode") as Project["mode"];
  const project = await createProject({
    name: fields.text("name"),
    mode,
    repository: fields.optional("repository"),
    path: fields.optional("path"),
  });
  // A project's source cannot be changed later, so a wrong one goes back to the form.
  // Only an owner can take the project back.
  if (mode !== "runner") {
    await importRepository(project.id).catch(async (error: Error) => {
      if (project.role !== "owner") return toast(error.message, "bad");
      await deleteProject(project.id);
      throw error;
    });
  }
  return beginSession(project.id, fields.text("brief"));
}

function Source({ mode }: { mode: string }) {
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
  const [mode, setMode] = useState("container");
  const first = useQuery(projectsQuery).data?.length === 0;
  const creation = useCommand(create, { onSuccess: (path) => navigate(path) });
  return (
    <Page
      width="narrow"
      title={first ? "Start your first project" : "New project"}
      lead="Give the team a repository and a brief. It works in a container, and ends with a tested branch for you to review."
    >
      <Problems />
      <form className="card stack" onSubmit={submitting(creation.mutate)}>
        <TextField label="Name" name="name" required />
        <fieldset>
          <legend>Where the files live</legend>
          <div className="columns">
            {Object.entries(MODES).map(([value, about]) => (
              <Choice
                key={value}
                name="mode"
                value={value}
                checked={mode === value}
                onChange={() => setMode(value)}
                {...about}
              />
            ))}
          </div>
        </fieldset>
        <Source mode={mode} />
        <BriefField />
        <Failure error={creation.error} />
        <div className="row end">
          <Button type="submit" look="primary" busy={creation.isPending}>
            Create project
          </Button>
        </div>
      </form>
    </Page>
  );
}
