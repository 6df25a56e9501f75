import { useQuery } from "@tanstack/react-query";
import { Copyable } from "../design/Copyable";
import { Choice, SelectField, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { Card } from "../design/Page";
import { Notice } from "../design/States";
import { Facts } from "../design/Table";
import { Time } from "../design/Time";
import { useProject } from "../projects/api";
import { forgeWatchQuery } from "./api";
import { SettingsForm } from "./SettingsForm";

function readForge(fields: Fields) {
  const kind = fields.optional("kind") as "github" | "gitea" | null;
  return kind
    ? { forge: { kind, url: fields.text("url"), repository: fields.text("repository") } }
    : { forge: null, triggers: null };
}

function Address() {
  const { forge } = useProject();
  return (
    <SettingsForm
      title="Forge"
      lead="Where pull requests are opened. Its token is a setting of the broker."
      read={readForge}
    >
      <div className="columns">
        <SelectField label="Kind" name="kind" defaultValue={forge?.kind}>
          <option value="">None: review in Crewdock</option>
          <option value="github">GitHub</option>
          <option value="gitea">Gitea</option>
        </SelectField>
        <TextField
          label="Address"
          name="url"
          placeholder="https://github.com"
          defaultValue={forge?.url}
        />
        <TextField
          label="Repository"
          name="repository"
          placeholder="owner/name"
          defaultValue={forge?.repository}
        />
      </div>
    </SettingsForm>
  );
}

function readTriggers(fields: Fields) {
  if (!fields.has("on")) return { triggers: null };
  return {
    triggers: {
      budget_usd: Number(fields.text("budget")),
      role: fields.text("role") as "developer" | "maintainer",
      route: fields.text("route") as "direct" | "team",
    },
  };
}

function Triggers() {
  const { triggers } = useProject();
  return (
    <SettingsForm
      title="Triggers"
      lead="People with write access on the forge can then spend this project's money."
      read={readTriggers}
    >
      <Choice
        type="checkbox"
        name="on"
        defaultChecked={Boolean(triggers)}
        label="Take work from the forge"
        hint="The label crewdock or a comment with @crewdock starts a session. Reviews and failed checks go back to the agent."
      />
      <div className="columns">
        <TextField
          label="Budget for each session, in US dollars"
          name="budget"
          type="number"
          min={0.01}
          step="any"
          defaultValue={triggers?.budget_usd}
        />
        <SelectField label="Route" name="route" defaultValue={triggers?.route}>
          <option value="direct">Direct</option>
          <option value="team">Team (needs maintainer)</option>
        </SelectField>
        <SelectField label="Role" name="role" defaultValue={triggers?.role}>
          <option value="developer">Developer</option>
          <option value="maintainer">Maintainer</option>
        </SelectField>
      </div>
    </SettingsForm>
  );
}

function Hearing() {
  const { data: watch } = useQuery(forgeWatchQuery(useProject().id));
  const when = (at?: string | null) => watch && (at ? <Time at={at} /> : "None yet");
  return (
    <Card
      title="Polling and webhook"
      lead="Polling needs no public address. A webhook to this one, signed with CREWDOCK_FORGE_WEBHOOK_SECRET, makes it quicker."
    >
      <Copyable label="the webhook's address" text={`${location.origin}/v1/forge/webhook`} />
      <Facts
        of={{ "Last poll": when(watch?.polled_at), "Last webhook": when(watch?.webhook_at) }}
      />
      {watch?.error && <Notice tone="bad">{watch.error}</Notice>}
    </Card>
  );
}

export function Forge() {
  const { forge } = useProject();
  return (
    <>
      <Address />
      {forge && <Triggers />}
      {forge && <Hearing />}
    </>
  );
}
