import { useQuery } from "@tanstack/react-query";
import { ArrowRight, CircleX, Ellipsis, Network, Plus, Undo2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { useFlow } from "../agents/flow";
import type { Session } from "../api/types";
import { ToConfirm } from "../architecture/ToConfirm";
import { FormDialog } from "../design/Dialog";
import { Choice } from "../design/Field";
import { Menu, MenuItem } from "../design/Menu";
import { Notice } from "../design/States";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { count } from "../text/format";
import {
  closeSession,
  confirmArchitecture,
  offerHandoff,
  proposalQuery,
  reopenSession,
} from "./api";
import { queuedMessages } from "./Queue";

type Props = { session: Session; onClose: () => void };

function HandOver({ session, onClose }: Props) {
  const active = session.agents.map((one) => one.agent);
  return (
    <FormDialog
      title="Hand over"
      submit="Offer handoff"
      onClose={onClose}
      run={(fields) => offerHandoff(session.id, fields.text("agent"))}
    >
      <fieldset className="stack tight">
        <legend>Who should take the work?</legend>
        {useFlow()
          .filter((agent) => agent.conversational)
          .map(({ name, title, produces }) => (
            <Choice
              key={name}
              name="agent"
              value={name}
              required
              disabled={active.includes(name)}
              label={title}
              hint={active.includes(name) ? "Already in this session" : produces}
            />
          ))}
      </fieldset>
    </FormDialog>
  );
}

function Confirm({ session, onClose }: Props) {
  // What was on screen is what is confirmed, even if the Architect has written since.
  const [proposal] = useState(useQuery(proposalQuery(session.id)).data);
  return (
    <FormDialog
      title="Confirm the architecture"
      submit="Confirm"
      onClose={onClose}
      run={() => confirmArchitecture(session.id, proposal?.digest)}
    >
      {proposal && <ToConfirm proposal={proposal} />}
    </FormDialog>
  );
}

function Close({ session, onClose }: Props) {
  const unread = queuedMessages(session);
  return (
    <FormDialog
      title="Close this session?"
      submit="Close session"
      danger
      onClose={onClose}
      run={() => closeSession(session.id)}
    >
      <p>
        Its agents stop at once, and unfinished tasks are cancelled. The log, branches and pull
        requests stay.
      </p>
      {unread.length > 0 && (
        <Notice tone="warn">
          <p>{count(unread.length, "queued message")} will not be delivered:</p>
          {unread.map(({ id, text }) => (
            <p key={id} className="truncate">
              “{text}”
            </p>
          ))}
        </Notice>
      )}
    </FormDialog>
  );
}

function Reopen({ session, onClose }: Props) {
  return (
    <FormDialog
      title="Reopen this session?"
      submit="Reopen session"
      onClose={onClose}
      run={() => reopenSession(session.id)}
    >
      <p>You can then talk to its agents again. Cancelled tasks stay cancelled.</p>
    </FormDialog>
  );
}

const DIALOGS = { HandOver, Confirm, Close, Reopen };

export function SessionMenu({ session }: { session: Session }) {
  const [shown, show] = useState<keyof typeof DIALOGS>();
  const Shown = shown && DIALOGS[shown];
  const closed = session.status === "closed";
  const architecture = useQuery(proposalQuery(session.id)).data?.proposed;
  const navigate = useNavigate();
  if (!reaches(useProject().role, "developer")) return null;
  return (
    <>
      <Menu
        trigger={
          <button type="button" className="button" aria-label="Session menu">
            <Ellipsis />
          </button>
        }
      >
        <MenuItem disabled={closed || session.route === "direct"} onClick={() => show("HandOver")}>
          <ArrowRight /> Hand over…
        </MenuItem>
        <MenuItem disabled={closed || !architecture} onClick={() => show("Confirm")}>
          <Network /> Confirm the architecture…
        </MenuItem>
        <MenuItem onClick={() => navigate(`/projects/${session.project_id}/sessions`)}>
          <Plus /> New session
        </MenuItem>
        {closed ? (
          <MenuItem onClick={() => show("Reopen")}>
            <Undo2 /> Reopen session…
          </MenuItem>
        ) : (
          <MenuItem onClick={() => show("Close")}>
            <CircleX /> Close session…
          </MenuItem>
        )}
      </Menu>
      {Shown && <Shown session={session} onClose={() => show(undefined)} />}
    </>
  );
}
