import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { DiffQuery, Part } from "../diff/types";

const onAction = (action_id: string) => ({ params: { path: { action_id } } });

export const inboxQuery = queryOptions({
  queryKey: ["live", "inbox"],
  queryFn: () =>
    everyItem((paging) =>
      api.GET("/v1/actions", { params: { query: { ...paging, status: "pending" } } }),
    ),
  refetchInterval: 3000,
  // The count in the tab's title is for people who are looking at another tab.
  refetchIntervalInBackground: true,
  retry: 1,
});

export const actionQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "action", id],
    queryFn: () => answer(api.GET("/v1/actions/{action_id}", onAction(id))),
  });

export const actionDiffQuery = (action_id: string, query?: Part): DiffQuery => ({
  queryKey: ["diff", action_id, query],
  queryFn: () =>
    answer(api.GET("/v1/actions/{action_id}/diff", { params: { path: { action_id }, query } })),
  staleTime: "static",
});

export const allowRuleQuery = (id: string) =>
  queryOptions({
    queryKey: ["allow-rule", id],
    queryFn: () => answer(api.GET("/v1/actions/{action_id}/allow-rule", onAction(id))),
  });

export const approve = (id: string, always = false) =>
  answer(api.POST("/v1/actions/{action_id}/approve", { ...onAction(id), body: { always } }));

export const reject = (id: string, reason: string | null) =>
  answer(api.POST("/v1/actions/{action_id}/reject", { ...onAction(id), body: { reason } }));

export class ActionFailed extends Error {}

/** Waits for an action that is under way, and throws its reason unless it was carried out. */
export async function outcomeOf(action_id: string) {
  for (;;) {
    const params = { path: { action_id }, query: { wait_s: 20 } };
    const { status, result } = await answer(api.GET("/v1/actions/{action_id}", { params }));
    if (status === "executed" || status === "pending") return;
    if (status !== "executing") throw new ActionFailed(String(result?.error ?? status));
  }
}

/** For an action that the person has just proposed, and by doing so has approved. */
export async function carryOut({ id, status }: { id: string; status: string }) {
  if (status === "pending") await approve(id);
  await outcomeOf(id);
}
