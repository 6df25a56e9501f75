import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { AutonomyRule } from "../api/types";
import { inProject } from "../projects/api";

export const flowQuery = queryOptions({
  queryKey: ["flow"],
  queryFn: () => answer(api.GET("/v1/flow")),
  staleTime: "static",
});

export const autonomyQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["autonomy", project_id],
    queryFn: () =>
      everyItem((query) =>
        api.GET("/v1/projects/{project_id}/autonomy", { params: { path: { project_id }, query } }),
      ),
  });

export const setRule = (id: string, body: AutonomyRule) =>
  answer(api.PUT("/v1/projects/{project_id}/autonomy", { ...inProject(id), body }));

export const removeRule = (project_id: string, { agent, action_type }: AutonomyRule) =>
  answer(
    api.DELETE("/v1/projects/{project_id}/autonomy/{agent}/{action_type}", {
      params: { path: { project_id, agent, action_type } },
    }),
  );
