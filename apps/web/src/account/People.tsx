import type { ReactNode } from "react";
import { useCommand } from "../api/cache";
import type { Role, User } from "../api/types";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { SelectField } from "../design/Field";
import { Failure } from "../design/States";
import { Table } from "../design/Table";
import { ROLES } from "../projects/roles";
import { sentence } from "../text/format";

const OPTIONS = ROLES.map((role) => (
  <option key={role} value={role}>
    {sentence(role)}
  </option>
));

export function RoleField() {
  return (
    <SelectField
      label="Role"
      name="role"
      defaultValue="developer"
      hint="Viewers read. Developers talk to agents and approve commands. Maintainers decide the rest. Owners also manage people."
    >
      {OPTIONS}
    </SelectField>
  );
}

type Listed = Omit<User, "issuer"> & Partial<Pick<User, "issuer">>;

type Props = {
  people: Listed[];
  more?: (person: Listed) => ReactNode;
  locked?: boolean;
  removal: string;
  setRole: (id: string, role: Role) => Promise<unknown>;
  remove: (id: string) => Promise<unknown>;
};

export function People({ people, more, locked, removal, setRole, remove }: Props) {
  const change = useCommand(([id, role]: [string, Role]) => setRole(id, role));
  return (
    <>
      <Table label="People" columns={["Name", "Role", ""]}>
        {people.map(({ id, name, role, issuer }) => (
          <tr key={id}>
            <td>
              {name} {issuer && <Badge>Signs on</Badge>}
            </td>
            <td>
              <select
                aria-label={`Role of ${name}`}
                disabled={locked}
                value={role}
                onChange={({ target }) => change.mutate([id, target.value as Role])}
              >
                {OPTIONS}
              </select>
            </td>
            <td align="right">
              {more?.({ id, name, role })}
              <Ask
                title={`Remove ${name}?`}
                submit="Remove"
                danger
                run={() => remove(id)}
                trigger={(open) => (
                  <Button look="quiet" disabled={locked} onClick={open}>
                    Remove…
                  </Button>
                )}
              >
                <p>{removal}</p>
              </Ask>
            </td>
          </tr>
        ))}
      </Table>
      <Failure error={change.error} />
    </>
  );
}
