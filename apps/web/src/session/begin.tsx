import { useNavigate } from "react-router";
import { ARCHITECT } from "../agents/flow";
import { FormDialog } from "../design/Dialog";
import { TextArea } from "../design/Field";
import { toast } from "../design/Toasts";
import { useProject } from "../projects/api";
import { openSession, sendMessage } from "./api";
import { saveDraft } from "./draft";

const TITLE_CHARACTERS = 70;

function titleOf(brief: string): string | null {
  const line = [...(brief.split("\n")[0] ?? "").trim()];
  return (
    line.slice(0, TITLE_CHARACTERS).join("") + (line.length > TITLE_CHARACTERS ? "…" : "") || null
  );
}

/** Gives the new session's address. A brief that cannot be sent waits there as the draft. */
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

export function BriefField() {
  return (
    <TextArea
      label="Brief"
      name="brief"
      rows={4}
      placeholder="What should be built or changed?"
      hint="This goes to the Architect. Leave it empty to talk the idea through with another agent first."
    />
  );
}

export function NewSessionDialog({ onClose }: { onClose: () => void }) {
  const project = useProject();
  const navigate = useNavigate();
  return (
    <FormDialog
      title="New session"
      submit="Start session"
      onClose={onClose}
      run={async (fields) => navigate(await beginSession(project.id, fields.text("brief")))}
    >
      <BriefField />
    </FormDialog>
  );
}
