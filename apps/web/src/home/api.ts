import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { answer, api } from "../api/client";

export const FIRST_PAGE = 50;
export const LARGEST_PAGE = 1000;

export const workQuery = (limit = FIRST_PAGE) =>
  queryOptions({
    queryKey: ["work", limit],
    queryFn: () => answer(api.GET("/v1/inbox", { params: { query: { limit } } })),
    placeholderData: keepPreviousData,
    refetchInterval: 4000,
  });
