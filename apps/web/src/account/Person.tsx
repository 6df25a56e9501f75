import { useQuery } from "@tanstack/react-query";
import { usersQuery } from "./api";

/** The record names people by id. Anything else, such as an agent's name, is shown as it is. */
export function Person({ id }: { id: string }) {
  const users = useQuery({ ...usersQuery, staleTime: 60_000 }).data;
  if (id.startsWith("forge:")) return `${id.slice("forge:".length)} on the forge`;
  return users?.find((user) => user.id === id)?.name ?? (id.startsWith("usr_") ? "Someone" : id);
}
