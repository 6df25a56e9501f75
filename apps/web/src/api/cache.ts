import {
  MutationCache,
  QueryCache,
  QueryClient,
  type UseMutationOptions,
  useMutation,
} from "@tanstack/react-query";
import { Refusal } from "./client";

export const ME = ["me"];

const REFRESH_PATIENCE_MS = 3000;

function noticeSignOut(error: Error) {
  if (error instanceof Refusal && error.status === 401) cache.setQueryData(ME, null);
}

export const cache: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // The api is often on this machine, where it answers even when the browser is offline.
    mutations: { networkMode: "always" },
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 2 && !(error instanceof Refusal && error.status < 500),
    },
  },
});

/** A request that changes something. It is pending until the page shows what came of it. */
export function useCommand<Input, Result>(
  run: (input: Input) => Promise<Result>,
  options: Pick<UseMutationOptions<Result, Error, Input>, "onSuccess" | "onError"> = {},
) {
  return useMutation({
    mutationFn: async (input: Input) => {
      const result = await run(input).catch((error: Error) => {
        // A refusal often means that someone else got there first.
        void cache.invalidateQueries();
        throw error;
      });
      const patience = new Promise((resolve) => setTimeout(resolve, REFRESH_PATIENCE_MS));
      await Promise.race([cache.invalidateQueries(), patience]);
      return result;
    },
    ...options,
  });
}
