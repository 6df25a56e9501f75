import { useState } from "react";
import { useNavigate } from "react-router";
import { Secret } from "../account/Secret";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Copyable } from "../design/Copyable";
import { Ask } from "../design/Dialog";
import { Choice, TextArea, TextField } from "../design/Field";
import { Card } from "../design/Page";
import { Notice } from "../design/States";
import { Facts } from "../design/Table";
import { deleteProject, importRepository, useProject } from "../projects/api";
import { MODES } from "../projects/modes";
import { reaches } from "../projects/roles";
import { ROUTES } from "../start/begin";
import { makeRunnerToken } from "./api";
import { Grants } from "./Grants";
import { McpServers } from "./McpServers";
import { SettingsForm } from "./SettingsForm";

function Repository() {
  const { id, role, mode, repository, path, imported, repository_error } = useProject();
  const source = repository ?? path;
  return (
    <Card
      title="Repository"
      actions={
        !imported &&
        reaches(role, "developer") && (
          <CommandButton run={() => importRepository(id)}>Import now</CommandButton>
        )
      }
    >
      <Facts
        of={{
          Mode: `${MODES[mode].label}. ${MODES[mode].hint}`,
          Source: source && <code>{source}</code>,
          "Default branch": imported ? <code>{imported.default_branch}</code> : "Not imported yet",
          "Left out": imported?.left_out.join(" "),
        }}
      />
      {repository_error && <Notice tone="bad">{repository_error}</Notice>}
    </Card>
  );
}

function Runner() {
  const { id } = useProject();
  const [token, setToken] = useState<string>();
  return (
    <Card
      title="Runner"
      lead="Run this in your repository's folder, with a runner token in CREWDOCK_RUNNER_TOKEN."
      actions={
        <CommandButton run={async () => setToken((await makeRunnerToken(id)).token)}>
          Make a runner token
        </CommandButton>
      }
    >
      <Copyable label="the command" text={`crewdock runner --url ${location.origin}`} />
      {token && <Secret of="the runner" token={token} />}
    </Card>
  );
}

function Delete() {
  const { id, name } = useProject();
  const navigate = useNavigate();
  const button = (
    <Ask
      title={`Delete ${name}?`}
      submit="Delete project"
      danger
      run={() => deleteProject(id).then(() => navigate("/"))}
      trigger={(open) => (
        <Button look="danger" onClick={open}>
          Delete project…
        </Button>
      )}
    >
      <p>Fetch any branch that you want to keep first. This cannot be undone.</p>
    </Ask>
  );
  return (
    <Card
      title="Delete"
      lead="Removes the project with its sessions and its container."
      actions={button}
    />
  );
}

export function General() {
  const { mode, role, max_dev_agents, protected_branches, default_route, review } = useProject();
  return (
    <>
      <Repository />
      {mode === "runner" && reaches(role, "maintainer") && <Runner />}
      <SettingsForm
        title="Work"
        lead="How a brief is taken to a branch, unless its session says otherwise."
        read={(fields) => ({
          default_route: fields.text("route") as typeof default_route,
          review: fields.has("review"),
        })}
      >
        <div className="columns">
          {Object.entries(ROUTES).map(([value, about]) => (
            <Choice
              key={value}
              name="route"
              value={value}
              defaultChecked={value === default_route}
              {...about}
            />
          ))}
        </div>
        <Choice
          type="checkbox"
          name="review"
          defaultChecked={review}
          label="Have a model review each task"
          hint="Its comments go back to the agent once. They are an opinion, never a gate."
        />
      </SettingsForm>
      <Grants />
      <McpServers />
      <SettingsForm
        title="Limits"
        lead="Going past these always takes a person."
        read={(fields) => ({
          max_dev_agents: Number(fields.text("cap")),
          protected_branches: fields.lines("protected"),
        })}
      >
        <div className="columns">
          <TextField
            label="Dev agents at once"
            name="cap"
            type="number"
            min={1}
            max={100}
            required
            defaultValue={max_dev_agents}
          />
          <TextArea
            label="Protected branches"
            name="protected"
            rows={2}
            className="mono"
            hint="One a line. The default branch is always protected."
            defaultValue={protected_branches.join("\n")}
          />
        </div>
      </SettingsForm>
      {role === "owner" && <Delete />}
    </>
  );
}
