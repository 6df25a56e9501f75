import { useQuery } from "@tanstack/react-query";
import type {
  Action,
  Architecture,
  Container,
  Handoff,
  PullRequest,
  Session,
  Task,
} from "../api/types";
import { inboxQuery } from "../approvals/api";
import { architectureQuery } from "../architecture/api";
import { containerQuery } from "../containers/api";
import { pullRequestsQuery } from "../pulls/api";
import { tasksQuery } from "../tasks/api";
import { handoffsQuery } from "./api";

/** Where a session stands, read from the record rather than from the part of the log on screen. */
export type Work = {
  session: Session;
  offers: Handoff[];
  approvals: Action[];
  tasks: Task[];
  pulls: PullRequest[];
  architecture?: Architecture | null;
  container?: Container;
};

export function useWork(session: Session): Work {
  const { id, project_id, status } = session;
  const handoffs = useQuery(handoffsQuery(id)).data ?? [];
  return {
    session,
    offers: handoffs.filter((handoff) => handoff.status === "pending" && status === "open"),
    approvals: useQuery(inboxQuery).data?.filter((action) => action.session_id === id) ?? [],
    tasks: useQuery(tasksQuery(id)).data ?? [],
    pulls:
      useQuery(pullRequestsQuery(project_id)).data?.filter((pull) => pull.session_id === id) ?? [],
    architecture: useQuery(architectureQuery(project_id)).data,
    container: useQuery(containerQuery(project_id)).data,
  };
}
