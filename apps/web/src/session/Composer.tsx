import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Clock, Square, X } from "lucide-react";
import { useState } from "react";
import { ARCHITECT, useFlow, useTitles } from "../agents/flow";
import { Refusal } from "../api/client";
import type { Bodies, Session } from "../api/types";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { useDraft } from "../design/drafts";
import { isSending, submitting } from "../design/form";
import { Failure, Notice } from "../design/States";
import { cancelQueued, sendMessage, stopAgent } from "./api";

type IfBusy = Bodies["SendMessage"]["if_busy"];

function Queue({ session }: { session: Session }) {
  const title = useTitles();
  return session.agents.flatMap(({ agent, queued }) =>
    queued
      .filter(({ kind }) => kind === "message")
      .map(({ id, text }) => (
        <div key={id} className="queued small">
          <Clock />
          <span className="grow truncate">
            <span className="muted">Waits for {title(agent)}:</span> {text}
          </span>
          <CommandButton
            look="quiet"
            icon={X}
            aria-label="Cancel the queued message"
            run={() => cancelQueued(session.id, id)}
          />
        </div>
      )),
  );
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
  const code = error instanceof Refusal ? error.code : null;
  if (code !== "turn_in_progress" && code !== "awaiting_approval") return <Failure error={error} />;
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

export function Composer({ session }: { session: Session }) {
  const title = useTitles();
  const draft = useDraft(session.id);
  const [picked, pick] = useState<string>();
  const agent = picked ?? session.recipient ?? ARCHITECT;
  const stateOf = (name: string) => session.agents.find((one) => one.agent === name);
  const reachable = useFlow().filter(
    (one) => one.conversational && (one.started_by.includes("message") || stateOf(one.name)),
  );
  const sending = useMutation({
    mutationFn: (body: { agent: string; text: string; if_busy: IfBusy }) =>
      sendMessage(session.id, body),
    onSuccess: (_, sent) => draft.forget(sent.text),
  });
  const send = (if_busy: IfBusy) => {
    if (draft.text.trim() && !sending.isPending)
      sending.mutate({ agent, text: draft.text, if_busy });
  };
  const write = (text: string) => {
    // A handoff must not redirect a message that is half written.
    if (text && !draft.text) pick(agent);
    draft.write(text);
  };
  const [followed, follow] = useState(session.recipient);
  if (followed !== session.recipient && !draft.text) {
    follow(session.recipient);
    pick(undefined);
  }

  return (
    <>
      <Queue session={session} />
      <Refused error={sending.error} who={title(sending.variables?.agent ?? agent)} resend={send} />
      <form className="composer" onSubmit={submitting(() => send("reject"))}>
        <textarea
          aria-label="Message"
          rows={1}
          placeholder={`Message ${title(agent)}`}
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
            </select>
          </label>
          {(stateOf(agent)?.status ?? "idle") !== "idle" && (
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
