import { queryOptions } from "@tanstack/react-query";
import { answer, api, everyItem } from "../api/client";
import type { Role } from "../api/types";
import { toldApart } from "./names";

export const tokensQuery = queryOptions({
  queryKey: ["tokens"],
  queryFn: () => everyItem((query) => api.GET("/v1/tokens", { params: { query } })),
});

export const createToken = (label: string, expires_at: string | null) =>
  answer(api.POST("/v1/tokens", { body: { label, expires_at } }));

export const revokeToken = (token_id: string) =>
  answer(api.DELETE("/v1/tokens/{token_id}", { params: { path: { token_id } } }));

export const usersQuery = queryOptions({
  queryKey: ["users"],
  queryFn: async () =>
    toldApart(await everyItem((query) => api.GET("/v1/users", { params: { query } }))),
});

export const createUser = (name: string, role: Role, expires_at: string | null) =>
  answer(api.POST("/v1/users", { body: { name, role, expires_at } }));

export const reissue = (user_id: string, expires_at: string | null) =>
  answer(
    api.POST("/v1/users/{user_id}/reissue", {
      params: { path: { user_id } },
      body: { expires_at },
    }),
  );

export const setUserRole = (user_id: string, role: Role) =>
  answer(api.PUT("/v1/users/{user_id}/role", { params: { path: { user_id } }, body: { role } }));

export const deleteUser = (user_id: string) =>
  answer(api.DELETE("/v1/users/{user_id}", { params: { path: { user_id } } }));
