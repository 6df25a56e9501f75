import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { Task } from "../api/types";
import type { DiffQuery, Part } from "../diff/types";

const onTask = (task_id: string) => ({ params: { path: { task_id } } });

export const tasksQuery = (session_id: string) =>
  queryOptions({
    queryKey: ["live", "tasks", session_id],
    queryFn: () =>
      everyItem((query) =>
        api.GET("/v1/sessions/{session_id}/tasks", { params: { path: { session_id }, query } }),
      ),
    refetchInterval: 3000,
  });

export const taskQuery = (id: string) =>
  queryOptions({
    queryKey: ["task", id],
    queryFn: () => answer(api.GET("/v1/tasks/{task_id}", onTask(id))),
  });

export const taskDiffQuery = (
  { id, commit, status }: Pick<Task, "id" | "commit" | "status">,
  query?: Part,
): DiffQuery => ({
  queryKey: ["diff", id, commit, status, query],
  queryFn: () =>
    answer(api.GET("/v1/tasks/{task_id}/diff", { params: { path: { task_id: id }, query } })),
  refetchInterval: status === "working" && 3000,
  placeholderData: keepPreviousData,
});

export const tellTask = (id: string, text: string) =>
  answer(api.POST("/v1/tasks/{task_id}/messages", { ...onTask(id), body: { text } }));

export const retryTask = (id: string, newest_base = false) =>
  answer(api.POST("/v1/tasks/{task_id}/retry", { ...onTask(id), body: { newest_base } }));

export const cancelTask = (id: string) =>
  answer(api.POST("/v1/tasks/{task_id}/cancel", onTask(id)));

export const waiveTask = (id: string, reason: string) =>
  answer(api.POST("/v1/tasks/{task_id}/waive", { ...onTask(id), body: { reason } }));
