import { useQuery } from "@tanstack/react-query";
import { usersQuery } from "../account/api";
import { toldApart } from "../account/names";
import { People, RoleField } from "../account/People";
import { Person } from "../account/Person";
import type { Role } from "../api/types";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { SelectField } from "../design/Field";
import { Card } from "../design/Page";
import { Loaded } from "../design/States";
import { Facts, Table } from "../design/Table";
import { Time } from "../design/Time";
import { useProject } from "../projects/api";
import { PrivateChoice } from "../projects/PrivateChoice";
import { sentence } from "../text/format";
import { auditQuery, membersQuery, removeMember, setMember } from "./api";
import { SettingsForm } from "./SettingsForm";

function Picker() {
  return (
    <Loaded query={useQuery(usersQuery)}>
      {(users) => (
        <SelectField
          label="Person"
          name="user"
          hint="An owner adds new people under Tokens and people."
        >
          {users.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </SelectField>
      )}
    </Loaded>
  );
}

function Details({ of }: { of: Record<string, unknown> }) {
  const shown = (value: unknown) =>
    typeof value === "string" ? <Person id={value} /> : <code>{JSON.stringify(value)}</code>;
  const facts = Object.entries(of).map(([name, value]) => [
    sentence(name.replace(/_id$/, "")),
    shown(value),
  ]);
  return <Facts of={Object.fromEntries(facts)} />;
}

function Changes() {
  return (
    <Card title="Recent changes" lead="Who changed roles, autonomy and permissions.">
      <Loaded query={useQuery(auditQuery(useProject().id))}>
        {({ items }) =>
          items.length ? (
            <Table label="Recent changes" columns={["When", "Who", "What", "Details"]}>
              {items.map(({ id, at, actor, type, payload }) => (
                <tr key={id}>
                  <td>
                    <Time at={at} />
                  </td>
                  <td>
                    <Person id={actor.id} />
                  </td>
                  <td>{sentence(type.replace(".", " "))}</td>
                  <td className="audit-details">
                    <Details of={payload} />
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <p className="muted">Nothing has been changed.</p>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Members() {
  const { id, role, private: isPrivate } = useProject();
  const may = role === "owner";
  const add = may && (
    <Ask
      title="Add a member"
      submit="Add"
      run={(fields) => setMember(id, fields.text("user"), fields.text("role") as Role)}
      trigger={(open) => <Button onClick={open}>Add member…</Button>}
    >
      <Picker />
      <RoleField />
    </Ask>
  );
  return (
    <>
      <SettingsForm
        title="Visibility"
        lead="Unless the project is private, everyone who can sign in can read it."
        read={(fields) => ({ private: fields.has("private") })}
      >
        <PrivateChoice on={isPrivate} />
      </SettingsForm>
      <Card
        title="Members"
        lead="A role here takes the place of the person's role in the installation. An owner adds and removes members."
        actions={add}
      >
        <Loaded query={useQuery(membersQuery(id))}>
          {(members) =>
            members.length ? (
              <People
                people={toldApart(members.map((member) => ({ ...member, id: member.user_id })))}
                locked={!may}
                setRole={(user, to) => setMember(id, user, to)}
                remove={(user) => removeMember(id, user)}
                removal={
                  isPrivate
                    ? "They can no longer see the project, unless they are an owner of the installation."
                    : "Their role in the installation applies here again."
                }
              />
            ) : (
              <p className="muted">Nobody has a role of their own in this project.</p>
            )
          }
        </Loaded>
      </Card>
      <Changes />
    </>
  );
}
