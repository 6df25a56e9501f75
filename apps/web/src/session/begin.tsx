import { type ComponentProps, useState } from "react";
import { useNavigate } from "react-router";
import { ARCHITECT } from "../agents/flow";
import { FormDialog } from "../design/Dialog";
import { saveDraft, useDraft } from "../design/drafts";
import { Choice, TextArea, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { toast } from "../design/Toasts";
import { useProject } from "../projects/api";
import { openSession, sendMessage } from "./api";
import { BudgetField, settingsIn, UnattendedField } from "./SessionSettings";

const TITLE_CHARACTERS = 70;

function titleOf(brief: string): string | null {
  const line = [...(brief.split("\n")[0] ?? "").trim()];
  return (
    line.slice(0, TITLE_CHARACTERS).join("") + (line.length > TITLE_CHARACTERS ? "…" : "") || null
  );
}

/** For a new project. A brief that cannot be sent waits in the session as the draft. */
export async function beginSession(projectId: string, brief: string) {
  const { id } = await openSession(projectId, { title: titleOf(brief), brief: brief || null });
  if (brief) {
    await sendMessage(id, { agent: ARCHITECT, text: brief }).catch((error: Error) => {
      saveDraft(id, brief);
      toast(error.message, "bad");
    });
  }
  return `/projects/${projectId}/sessions/${id}`;
}

export function BriefField(props: Omit<ComponentProps<typeof TextArea>, "label">) {
  return (
    <TextArea
      label="Brief"
      name="brief"
      rows={4}
      placeholder="What should be built or changed?"
      hint="This goes to the Architect. Leave it empty to talk the idea through with another agent first."
      {...props}
    />
  );
}

export const ROUTES = {
  direct: { label: "Direct", hint: "One dev agent makes one change." },
  team: { label: "Team", hint: "The leads design and plan first." },
};

export function NewSessionDialog({ onClose }: { onClose: () => void }) {
  const project = useProject();
  const navigate = useNavigate();
  const draft = useDraft(project.id);
  const [route, setRoute] = useState(project.default_route);
  const start = async (fields: Fields) => {
    const brief = fields.text("brief");
    const { id } = await openSession(project.id, {
      title: titleOf(brief),
      brief: brief || null,
      route,
      base: fields.optional("base"),
      branch: fields.optional("branch"),
      ask_architect: route === "team" && brief !== "",
      ...settingsIn(fields),
    });
    draft.write("");
    await navigate(`/projects/${project.id}/sessions/${id}`);
  };
  return (
    <FormDialog title="New session" submit="Start session" onClose={onClose} run={start}>
      <BriefField
        value={draft.text}
        onChange={({ target }) => draft.write(target.value)}
        required={route === "direct"}
        hint={route === "team" && "Leave it empty to talk the idea through with an agent first."}
      />
      <fieldset className="columns" aria-label="Route">
        {(["direct", "team"] as const).map((name) => (
          <Choice
            key={name}
            name="route"
            checked={route === name}
            onChange={() => setRoute(name)}
            {...ROUTES[name]}
          />
        ))}
      </fieldset>
      <div className="columns">
        <TextField
          label="Base"
          name="base"
          className="mono"
          placeholder={project.imported?.default_branch ?? "The default branch"}
        />
        <TextField label="New branch" name="branch" className="mono" placeholder="crewdock/…" />
      </div>
      <BudgetField />
      <UnattendedField />
    </FormDialog>
  );
}
