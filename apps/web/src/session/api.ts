import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { Bodies } from "../api/types";
import { inProject } from "../projects/api";

const inSession = (session_id: string) => ({ params: { path: { session_id } } });

// The event stream refreshes whatever is "live". The interval only covers a missed refresh.
const refetchInterval = 5000;

export const SESSIONS_A_PAGE = 50;

/** Newest first. */
export const sessionsQuery = (project_id: string, offset = 0) =>
  queryOptions({
    queryKey: ["sessions", project_id, offset],
    queryFn: () => {
      const params = { path: { project_id }, query: { limit: SESSIONS_A_PAGE, offset } };
      return answer(api.GET("/v1/projects/{project_id}/sessions", { params }));
    },
    placeholderData: keepPreviousData,
    refetchInterval,
  });

export const sessionQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "session", id],
    queryFn: () => answer(api.GET("/v1/sessions/{session_id}", inSession(id))),
    refetchInterval,
  });

export const sessionPullsQuery = (project_id: string, session_id: string) =>
  queryOptions({
    queryKey: ["live", "session-pulls", session_id],
    queryFn: () =>
      everyItem((paging) =>
        api.GET("/v1/projects/{project_id}/pull-requests", {
          params: { path: { project_id }, query: { ...paging, session_id } },
        }),
      ),
    refetchInterval,
  });

export const proposalQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "proposal", id],
    queryFn: () => answer(api.GET("/v1/sessions/{session_id}/architecture", inSession(id))),
    refetchInterval,
  });

export const handoffsQuery = (session_id: string) =>
  queryOptions({
    queryKey: ["live", "handoffs", session_id],
    queryFn: () =>
      everyItem((query) =>
        api.GET("/v1/sessions/{session_id}/handoffs", { params: { path: { session_id }, query } }),
      ),
    refetchInterval,
  });

export const openSession = (projectId: string, body: Bodies["OpenSession"]) =>
  answer(api.POST("/v1/projects/{project_id}/sessions", { ...inProject(projectId), body }));

export const closeSession = (id: string) =>
  answer(api.POST("/v1/sessions/{session_id}/close", inSession(id)));

export const reopenSession = (id: string) =>
  answer(api.POST("/v1/sessions/{session_id}/reopen", inSession(id)));

export const sendMessage = (id: string, body: Bodies["SendMessage"]) =>
  answer(api.POST("/v1/sessions/{session_id}/messages", { ...inSession(id), body }));

export const cancelQueued = (session_id: string, queued_id: string) =>
  answer(
    api.DELETE("/v1/sessions/{session_id}/queue/{queued_id}", {
      params: { path: { session_id, queued_id } },
    }),
  );

export const stopAgent = (session_id: string, agent: string) =>
  answer(
    api.POST("/v1/sessions/{session_id}/agents/{agent}/stop", {
      params: { path: { session_id, agent } },
    }),
  );

export const changeSession = (id: string, body: Bodies["SessionSettings"]) =>
  answer(api.PATCH("/v1/sessions/{session_id}", { ...inSession(id), body }));

export const continueSession = (id: string, text = "") =>
  answer(api.POST("/v1/sessions/{session_id}/continue", { ...inSession(id), body: { text } }));

export const releaseLead = (session_id: string, agent: string) =>
  answer(
    api.POST("/v1/sessions/{session_id}/agents/{agent}/release", {
      params: { path: { session_id, agent } },
    }),
  );

export const confirmArchitecture = (id: string, digest?: string | null) =>
  answer(
    api.POST("/v1/sessions/{session_id}/architecture/adopt", {
      ...inSession(id),
      body: { digest },
    }),
  );

export const offerHandoff = (id: string, to_agent: string) =>
  answer(api.POST("/v1/sessions/{session_id}/handoffs", { ...inSession(id), body: { to_agent } }));

export const acceptHandoff = (handoff_id: string) =>
  answer(api.POST("/v1/handoffs/{handoff_id}/accept", { params: { path: { handoff_id } } }));
