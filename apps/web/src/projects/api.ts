import { queryOptions } from "@tanstack/react-query";
import { useOutletContext } from "react-router";
import { answer, api, everyItem, keyed } from "../api/client";
import type { Bodies, Project } from "../api/types";

export const inProject = (project_id: string) => ({ params: { path: { project_id } } });

export const projectsQuery = queryOptions({
  queryKey: ["projects"],
  queryFn: () => everyItem((query) => api.GET("/v1/projects", { params: { query } })),
  refetchInterval: 15_000,
});

export const projectQuery = (id: string) =>
  queryOptions({
    queryKey: ["project", id],
    queryFn: () => answer(api.GET("/v1/projects/{project_id}", inProject(id))),
    // It holds the person's role, and settings that a colleague may change.
    refetchInterval: 5000,
  });

export const useProject = () => useOutletContext<Project>();

export const createProject = (body: Bodies["CreateProject"], key: string) =>
  answer(api.POST("/v1/projects", { body, ...keyed(key) }));

export const changeProject = (id: string, body: Bodies["ProjectSettings"]) =>
  answer(api.PATCH("/v1/projects/{project_id}", { ...inProject(id), body }));

export const deleteProject = (id: string) =>
  answer(api.DELETE("/v1/projects/{project_id}", inProject(id)));

export const importRepository = (id: string) =>
  answer(api.POST("/v1/projects/{project_id}/repository", inProject(id)));
