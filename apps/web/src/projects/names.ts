import { useQuery } from "@tanstack/react-query";
import { projectsQuery } from "./api";

export function useProjects() {
  return useQuery(projectsQuery).data ?? [];
}

export function useProjectName() {
  const projects = useProjects();
  return (id: string) => projects.find((project) => project.id === id)?.name ?? "Project";
}

export function useRoleIn(projectId: string) {
  return useProjects().find((project) => project.id === projectId)?.role ?? "viewer";
}
