import { useQuery } from "@tanstack/react-query";
import type { Action, Container, Handoff, PullRequest, Session, Task } from "../api/types";
import { inboxQuery } from "../approvals/api";
import { containerQuery } from "../containers/api";
import { tasksQuery } from "../tasks/api";
import { handoffsQuery, sessionPullsQuery } from "./api";

/** Where a session stands, read from the record rather than from the part of the log on screen. */
export type Work = {
  session: Session;
  handoffs: Handoff[];
  offers: Handoff[];
  approvals: Action[];
  tasks: Task[];
  /** Newest first. */
  pulls: PullRequest[];
  container?: Container;
};

export function useWork(session: Session): Work {
  const { id, project_id, status } = session;
  const handoffs = useQuery(handoffsQuery(id)).data ?? [];
  const tasks = useQuery(tasksQuery(id)).data ?? [];
  return {
    session,
    handoffs,
    offers: handoffs.filter((handoff) => handoff.status === "pending" && status === "open"),
    approvals: useQuery(inboxQuery).data?.filter((action) => action.session_id === id) ?? [],
    tasks,
    pulls: useQuery(sessionPullsQuery(project_id, id)).data ?? [],
    container: useQuery(containerQuery(project_id)).data,
  };
}
