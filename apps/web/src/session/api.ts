import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem, Refusal } from "../api/client";
import type { Bodies } from "../api/types";
import { toast } from "../design/Toasts";
import { inProject } from "../projects/api";

const inSession = (session_id: string) => ({ params: { path: { session_id } } });

// The event stream refreshes whatever is "live". The interval only covers a missed refresh.
const refetchInterval = 5000;

export const sessionsQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["sessions", project_id],
    queryFn: async () => {
      const sessions = await everyItem((query) =>
        api.GET("/v1/projects/{project_id}/sessions", { params: { path: { project_id }, query } }),
      );
      return sessions.toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
    },
    refetchInterval,
  });

export const sessionQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "session", id],
    queryFn: () => answer(api.GET("/v1/sessions/{session_id}", inSession(id))),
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

export async function confirmArchitecture(id: string, version?: number) {
  try {
    await answer(
      api.POST("/v1/sessions/{session_id}/architecture/confirm", {
        ...inSession(id),
        body: { version },
      }),
    );
  } catch (error) {
    // It is confirmed all the same. Only the offer is refused, to an Infra Lead that is there already.
    if (!(error instanceof Refusal && error.code === "agent_already_active")) throw error;
    toast(error.message);
  }
}

export const offerHandoff = (id: string, to_agent: string) =>
  answer(api.POST("/v1/sessions/{session_id}/handoffs", { ...inSession(id), body: { to_agent } }));

export const acceptHandoff = (handoff_id: string) =>
  answer(api.POST("/v1/handoffs/{handoff_id}/accept", { params: { path: { handoff_id } } }));
