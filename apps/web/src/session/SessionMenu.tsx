import { useQuery } from "@tanstack/react-query";
import { ArrowRight, CircleX, Ellipsis, History, Network, Plus, Undo2 } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { useFlow } from "../agents/flow";
import type { Session } from "../api/types";
import { architectureQuery } from "../architecture/api";
import { ToConfirm } from "../architecture/ToConfirm";
import { StatusBadge } from "../design/Badge";
import { Dialog, FormDialog } from "../design/Dialog";
import { Choice } from "../design/Field";
import { Menu, MenuItem } from "../design/Menu";
import { Loaded } from "../design/States";
import { Time } from "../design/Time";
import {
  closeSession,
  confirmArchitecture,
  offerHandoff,
  reopenSession,
  sessionsQuery,
} from "./api";
import { NewSessionDialog } from "./begin";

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
  // The version that was on screen is the one confirmed, even if the Architect has written since.
  const [architecture] = useState(useQuery(architectureQuery(session.project_id)).data);
  return (
    <FormDialog
      title="Confirm the architecture"
      submit="Confirm"
      onClose={onClose}
      run={() => confirmArchitecture(session.id, architecture?.version)}
    >
      {architecture && <ToConfirm architecture={architecture} />}
      <p>The work is then offered to the Infra Lead.</p>
    </FormDialog>
  );
}

function Close({ session, onClose }: Props) {
  return (
    <FormDialog
      title="Close this session?"
      submit="Close session"
      danger
      onClose={onClose}
      run={() => closeSession(session.id)}
    >
      <p>
        Its agents stop at once and its tasks are released. The log, branches and pull requests
        stay.
      </p>
    </FormDialog>
  );
}

function Sessions({ session, onClose }: Props) {
  return (
    <Dialog title="Sessions" onClose={onClose}>
      <Loaded query={useQuery(sessionsQuery(session.project_id))}>
        {(sessions) =>
          sessions.map(({ id, project_id, title, status, created_at }) => (
            <Link
              key={id}
              className="entry"
              to={`/projects/${project_id}/sessions/${id}`}
              onClick={onClose}
            >
              <span className="grow truncate">{title ?? "Untitled session"}</span>
              <Time at={created_at} />
              <StatusBadge status={status} />
            </Link>
          ))
        }
      </Loaded>
    </Dialog>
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
      <p>Agents can then answer a review or resolve a conflict. Cancelled tasks stay cancelled.</p>
    </FormDialog>
  );
}

const DIALOGS = { HandOver, Confirm, Close, Reopen, Sessions, NewSessionDialog };

export function SessionMenu({ session }: { session: Session }) {
  const [shown, show] = useState<keyof typeof DIALOGS>();
  const Shown = shown && DIALOGS[shown];
  const closed = session.status === "closed";
  const architecture = useQuery(architectureQuery(session.project_id)).data;
  return (
    <>
      <Menu
        trigger={
          <button type="button" className="button" aria-label="Session menu">
            <Ellipsis />
          </button>
        }
      >
        <MenuItem disabled={closed} onClick={() => show("HandOver")}>
          <ArrowRight /> Hand over…
        </MenuItem>
        <MenuItem disabled={closed || !architecture} onClick={() => show("Confirm")}>
          <Network /> Confirm the architecture…
        </MenuItem>
        <MenuItem onClick={() => show("Sessions")}>
          <History /> All sessions
        </MenuItem>
        <MenuItem onClick={() => show("NewSessionDialog")}>
          <Plus /> New session…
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
