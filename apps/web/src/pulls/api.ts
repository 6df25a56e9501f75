import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { Bodies, PullRequest } from "../api/types";
import type { DiffQuery, Part } from "../diff/types";

const onPull = (pull_request_id: string) => ({ params: { path: { pull_request_id } } });

export const pullRequestsQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["live", "pulls", project_id],
    queryFn: async () => {
      const pulls = await everyItem((query) =>
        api.GET("/v1/projects/{project_id}/pull-requests", {
          params: { path: { project_id }, query },
        }),
      );
      return pulls.toSorted((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
    },
    refetchInterval: 5000,
  });

export const getPullRequest = (id: string) =>
  answer(api.GET("/v1/pull-requests/{pull_request_id}", onPull(id)));

export const pullRequestQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "pull", id],
    queryFn: () => getPullRequest(id),
    refetchInterval: 2000,
  });

/** What `commit` changes: since the pull request's base, or since one of its earlier commits. */
export const pullDiffQuery = (
  pull_request_id: string,
  query: { commit: string; since?: string } & Partial<Part>,
): DiffQuery => ({
  queryKey: ["diff", pull_request_id, query],
  queryFn: () =>
    answer(
      api.GET("/v1/pull-requests/{pull_request_id}/diff", {
        params: { path: { pull_request_id }, query },
      }),
    ),
  staleTime: "static",
});

export const sendReview = (id: string, comments: Bodies["AddComment"][]) =>
  answer(
    api.POST("/v1/pull-requests/{pull_request_id}/reviews", { ...onPull(id), body: { comments } }),
  );

/** Proposes the session's branch again, with whatever is merged into it. */
export const proposeAsItIs = (session_id: string) =>
  answer(api.POST("/v1/sessions/{session_id}/pull-request", { params: { path: { session_id } } }));

export const proposeMerge = ({ id, commit }: PullRequest) =>
  answer(
    api.POST("/v1/pull-requests/{pull_request_id}/merge", { ...onPull(id), body: { commit } }),
  );

export const waivePullRequest = (id: string, reason: string) =>
  answer(
    api.POST("/v1/pull-requests/{pull_request_id}/waive", { ...onPull(id), body: { reason } }),
  );
