import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { Bodies, Role } from "../api/types";
import { inProject } from "../projects/api";

export type Patterns = Record<"allow" | "ask" | "deny", string[]>;

export const permissionsQuery = (id: string) =>
  queryOptions({
    queryKey: ["permissions", id],
    queryFn: () => answer(api.GET("/v1/projects/{project_id}/permissions", inProject(id))),
    refetchInterval: 10_000,
  });

export const savePermissions = (project_id: string, body: Patterns, version: number) =>
  answer(
    api.PUT("/v1/projects/{project_id}/permissions", {
      params: { path: { project_id }, query: { version } },
      body,
    }),
  );

export const replay = (id: string, body: Patterns) =>
  answer(api.POST("/v1/projects/{project_id}/policy/replay", { ...inProject(id), body }));

export const explain = (id: string, body: Bodies["Explain"]) =>
  answer(api.POST("/v1/projects/{project_id}/policy/explain", { ...inProject(id), body }));

export const membersQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["members", project_id],
    queryFn: () =>
      everyItem((query) =>
        api.GET("/v1/projects/{project_id}/members", { params: { path: { project_id }, query } }),
      ),
  });

export const setMember = (project_id: string, user_id: string, role: Role) =>
  answer(
    api.PUT("/v1/projects/{project_id}/members/{user_id}", {
      params: { path: { project_id, user_id } },
      body: { role },
    }),
  );

export const removeMember = (project_id: string, user_id: string) =>
  answer(
    api.DELETE("/v1/projects/{project_id}/members/{user_id}", {
      params: { path: { project_id, user_id } },
    }),
  );

export const auditQuery = (id: string) =>
  queryOptions({
    queryKey: ["audit", id],
    queryFn: () => answer(api.GET("/v1/projects/{project_id}/audit", inProject(id))),
  });

export const spendQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["spend", project_id],
    queryFn: async () =>
      (await answer(api.GET("/v1/projects/{project_id}/spend", inProject(project_id)))).items,
    refetchInterval: 10_000,
  });

export const forgeWatchQuery = (id: string) =>
  queryOptions({
    queryKey: ["forge", id],
    queryFn: () => answer(api.GET("/v1/projects/{project_id}/forge", inProject(id))),
    refetchInterval: 5_000,
  });

export const makeRunnerToken = (id: string) =>
  answer(api.POST("/v1/projects/{project_id}/runner-token", inProject(id)));

export const grantsQuery = (project_id: string) =>
  queryOptions({
    queryKey: ["grants", project_id],
    queryFn: () =>
      everyItem((query) =>
        api.GET("/v1/projects/{project_id}/grants", { params: { path: { project_id }, query } }),
      ),
  });

export const proposeHosts = (id: string, hosts: string[]) =>
  answer(api.POST("/v1/projects/{project_id}/grants/hosts", { ...inProject(id), body: { hosts } }));

export const revokeGrant = (project_id: string, grant_id: string) =>
  answer(
    api.DELETE("/v1/projects/{project_id}/grants/{grant_id}", {
      params: { path: { project_id, grant_id } },
    }),
  );

const atAddress = (project_id: string, address_id: string) => ({
  params: { path: { project_id, address_id } },
});

export const addressesQuery = (id: string) =>
  queryOptions({
    queryKey: ["notify", id],
    queryFn: async () =>
      (await answer(api.GET("/v1/projects/{project_id}/notify", inProject(id)))).items,
    refetchInterval: 10_000,
  });

export const addAddress = (id: string, body: Bodies["NewAddress"]) =>
  answer(api.POST("/v1/projects/{project_id}/notify", { ...inProject(id), body }));

export const removeAddress = (id: string, address: string) =>
  answer(api.DELETE("/v1/projects/{project_id}/notify/{address_id}", atAddress(id, address)));

export const testAddress = (id: string, address: string) =>
  answer(api.POST("/v1/projects/{project_id}/notify/{address_id}/test", atAddress(id, address)));

export const newSigningSecret = (id: string, address: string) =>
  answer(
    api.PUT("/v1/projects/{project_id}/notify/{address_id}/secret", {
      ...atAddress(id, address),
      body: {},
    }),
  );
