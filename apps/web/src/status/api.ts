import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../api/client";
import type { Schemas } from "../api/types";

export const statusQuery = queryOptions({
  queryKey: ["status"],
  queryFn: () => answer(api.GET("/v1/status")),
  refetchInterval: 4000,
});

const WITHOUT: Record<string, string> = {
  engine: "agents cannot take turns",
  broker: "nothing can touch Docker or a repository",
  "outbox-relay": "work is recorded, and waits",
};

export function problemsOf({ missing, services }: Schemas["Status"]): string[] {
  const absent = missing.map(
    (name) =>
      `No ${name} is running, so ${WITHOUT[name] ?? "some things will not work"}. \`crewdock doctor\` says what to mend.`,
  );
  const reported = services.flatMap(({ problems, warnings = [] }) => [...problems, ...warnings]);
  return [...new Set([...absent, ...reported])];
}
