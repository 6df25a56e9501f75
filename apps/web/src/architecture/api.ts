import { queryOptions } from "@tanstack/react-query";
import { answer, answerOrNull, api } from "../api/client";
import type { Bodies } from "../api/types";
import { inProject } from "../projects/api";

export type Written = Bodies["Architecture"];
export type WrittenModule = Written["modules"][number];

export const architectureQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "architecture", id],
    queryFn: () =>
      answerOrNull(api.GET("/v1/projects/{project_id}/architecture", inProject(id)), 404),
    refetchInterval: 10_000,
  });

export const artifactsQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["artifacts", project_id],
    queryFn: async () =>
      (await answer(api.GET("/v1/projects/{project_id}/artifacts", inProject(project_id)))).items,
  });

export const deriveDraft = (id: string) =>
  answer(api.GET("/v1/projects/{project_id}/architecture/draft", inProject(id)));

export const saveArchitecture = (project_id: string, body: Written, version: number) =>
  answer(
    api.PUT("/v1/projects/{project_id}/architecture", {
      params: { path: { project_id }, query: { version } },
      body,
    }),
  );

export const chooseImage = (id: string, image: string, rationale: string) =>
  answer(
    api.PUT("/v1/projects/{project_id}/image", { ...inProject(id), body: { image, rationale } }),
  );
