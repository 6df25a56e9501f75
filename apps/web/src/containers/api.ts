import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import { inProject } from "../projects/api";

export type Verb = "start" | "stop" | "remove" | "grant" | "revoke";

export const containersQuery = queryOptions({
  queryKey: ["live", "containers"],
  queryFn: () => everyItem((query) => api.GET("/v1/containers", { params: { query } })),
  refetchInterval: 2000,
});

export const containerQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "container", id],
    queryFn: () => answer(api.GET("/v1/projects/{project_id}/container", inProject(id))),
    refetchInterval: 5000,
  });

export const proposeForContainer = (project_id: string, verb: Verb) =>
  answer(
    api.POST("/v1/projects/{project_id}/container/{control}", {
      params: { path: { project_id, control: verb } },
    }),
  );
