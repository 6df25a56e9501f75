import { queryOptions } from "@tanstack/react-query";
import { createContext, use } from "react";
import { cache, ME } from "../api/cache";
import { answer, answerOrNull, api } from "../api/client";
import type { User } from "../api/types";

export const meQuery = queryOptions({
  queryKey: ME,
  queryFn: () => answerOrNull(api.GET("/v1/me"), 401),
  refetchInterval: ({ state }) => (state.data ? 10_000 : false),
});

export const signOnQuery = queryOptions({
  queryKey: ["sign-on"],
  queryFn: () => answer(api.GET("/v1/sign-on")),
});

export const Me = createContext<User | null>(null);

export const useMe = () => use(Me) as User;

export async function logIn(token: string) {
  const user = await answer(api.POST("/v1/login", { body: { token } }));
  // Whoever was signed in before may have seen more than this person can.
  cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== ME[0] });
  cache.setQueryData(ME, user);
}

export async function logOut() {
  await answer(api.POST("/v1/logout"));
  cache.setQueryData(ME, null);
}
