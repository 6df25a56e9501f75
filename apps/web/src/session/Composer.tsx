import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Square } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { ARCHITECT, useFlow, useTitles } from "../agents/flow";
import { Refusal } from "../api/client";
import type { Bodies, Session } from "../api/types";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { saveDraft, savedDraft, useDraft } from "../design/drafts";
import { isSending, submitting } from "../design/form";
import { Failure, Notice } from "../design/States";
import { continueSession, sendMessage, stopAgent } from "./api";

type IfBusy = Bodies["SendMessage"]["if_busy"];

/** Stands in the list of recipients for a follow-up, which becomes a task on the same branch. */
const MORE_WORK = "more-work";

function busyCode(error: Error | null) {
  const code = error instanceof Refusal ? error.code : null;
  return code === "turn_in_progress" || code === "awaiting_approval" ? code : null;
}

/** Follows the session's recipient, but neither a handoff nor a reload redirects a draft. */
function useRecipient(session: Session, isWriting: boolean) {
  const name = `${session.id} recipient`;
  const [picked, setPicked] = useState(isWriting ? savedDraft(name) : "");
  const [followed, follow] = useState(session.recipient);
  if (followed !== session.recipient && !isWriting) {
    follow(session.recipient);
    setPicked("");
  }
  const pick = (agent: string) => {
    setPicked(agent);
    saveDraft(name, agent);
  };
  return [picked || (session.recipient ?? ARCHITECT), pick] as const;
}

function Refused({
  error,
  who,
  resend,
}: {
  error: Error | null;
  who: string;
  resend: (how: IfBusy) => void;
}) {
  const code = busyCode(error);
  if (!code) return <Failure error={error} />;
  return (
    <Notice tone="warn" role="alert">
      <p>
        {who} is{" "}
        {code === "turn_in_progress" ? "in the middle of a turn" : "waiting for an approval"}, so
        your message was not sent.
      </p>
      <div className="row">
        <Button onClick={() => resend("queue")}>Send when free</Button>
        <Button onClick={() => resend("interrupt")}>Interrupt and send</Button>
      </div>
    </Notice>
  );
}

export function Composer({ session, hasTasks }: { session: Session; hasTasks: boolean }) {
  const title = useTitles();
  const draft = useDraft(session.id);
  const [agent, pick] = useRecipient(session, draft.text !== "");
  const stateOf = (name: string) => session.agents.find((one) => one.agent === name);
  const reachable = useFlow().filter(
    (one) => one.conversational && (one.started_by.includes("message") || stateOf(one.name)),
  );
  const sending = useMutation({
    mutationFn: (body: { agent: string; text: string; if_busy: IfBusy }): Promise<unknown> =>
      body.agent === MORE_WORK
        ? continueSession(session.id, body.text)
        : sendMessage(session.id, body),
    onSuccess: (_, sent) => draft.forget(sent.text),
  });
  const send = (if_busy: IfBusy) => {
    if (draft.text.trim() && !sending.isPending)
      sending.mutate({ agent, text: draft.text, if_busy });
  };
  const write = (text: string) => {
    if (text && !draft.text) pick(agent);
    if (sending.isError && !(text && busyCode(sending.error))) sending.reset();
    draft.write(text);
  };
  const isBusy = (stateOf(agent)?.status ?? "idle") !== "idle";
  // The refusal goes with its cause: when that turn ends, or an idle recipient is picked.
  const dropRefusal = useEffectEvent(() => busyCode(sending.error) && sending.reset());
  useEffect(() => {
    if (!isBusy) dropRefusal();
  }, [isBusy]);

  return (
    <>
      <Refused error={sending.error} who={title(sending.variables?.agent ?? agent)} resend={send} />
      <form className="composer" onSubmit={submitting(() => send("reject"))}>
        <textarea
          aria-label="Message"
          rows={1}
          placeholder={
            agent === MORE_WORK ? "Ask for more on the same branch" : `Message ${title(agent)}`
          }
          value={draft.text}
          onChange={({ target }) => write(target.value)}
          onKeyDown={(event) => isSending(event) && send("reject")}
        />
        <div className="row">
          <label className="row grow muted small">
            To
            <select
              aria-label="Recipient"
              value={agent}
              onChange={({ target }) => pick(target.value)}
            >
              {reachable.map((one) => (
                <option key={one.name} value={one.name}>
                  {one.title}
                </option>
              ))}
              {hasTasks && <option value={MORE_WORK}>Dev agents, as a follow-up</option>}
            </select>
          </label>
          {isBusy && (
            <CommandButton icon={Square} run={() => stopAgent(session.id, agent)}>
              Stop
            </CommandButton>
          )}
          <Button
            type="submit"
            look="primary"
            icon={ArrowUp}
            busy={sending.isPending}
            disabled={!draft.text.trim()}
          >
            Send
          </Button>
        </div>
      </form>
    </>
  );
}
