import type { Role } from "../api/types";

export const ROLES: Role[] = ["viewer", "developer", "maintainer", "owner"];

/** Only for what to offer. The api makes the decision. */
export function reaches(role: Role, minimum: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(minimum);
}
