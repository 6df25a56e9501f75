import { Clock, X } from "lucide-react";
import { useTitles } from "../agents/flow";
import type { Session } from "../api/types";
import { CommandButton } from "../design/CommandButton";
import { cancelQueued } from "./api";

export function queuedMessages({ agents }: Session) {
  return agents.flatMap(({ agent, queued }) =>
    queued.filter(({ kind }) => kind === "message").map((message) => ({ ...message, agent })),
  );
}

/** What was sent and is not read yet, to a lead or to a task. */
export function Queue({ session }: { session: Session }) {
  const title = useTitles();
  return queuedMessages(session).map(({ id, agent, text }) => (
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
  ));
}
