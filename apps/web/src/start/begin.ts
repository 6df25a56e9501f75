import { ARCHITECT } from "../agents/flow";
import { saveDraft } from "../design/drafts";
import { toast } from "../design/Toasts";
import { openSession, sendMessage } from "../session/api";
import { titleOf } from "../session/title";

export const ROUTES = {
  direct: { label: "Direct", hint: "One dev agent makes one change." },
  team: { label: "Team", hint: "The leads design and plan first." },
};

/** For a new project. A brief that cannot be sent waits in the session as the draft. */
export async function beginSession(projectId: string, wish: string) {
  if (!wish) return `/projects/${projectId}/sessions`;
  const { id, brief } = await openSession(projectId, { title: titleOf(wish), brief: wish });
  await sendMessage(id, { agent: ARCHITECT, text: brief ?? wish }).catch((error: Error) => {
    saveDraft(id, wish);
    toast(error.message, "bad");
  });
  return `/projects/${projectId}/sessions/${id}`;
}
