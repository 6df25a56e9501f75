import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Role } from "../api/types";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { Card, Page } from "../design/Page";
import { Loaded } from "../design/States";
import { Table } from "../design/Table";
import { Time } from "../design/Time";
import { useMe } from "../login/api";
import {
  createToken,
  createUser,
  deleteUser,
  revokeToken,
  setUserRole,
  tokensQuery,
  usersQuery,
} from "./api";
import { People, RoleField } from "./People";
import { Secret } from "./Secret";

type Made = { of: string; token: string };

const KINDS = { api: "API", browser: "Browser", login: "Login link", runner: "Runner" };

function Tokens() {
  const [made, setMade] = useState<Made>();
  const create = async (fields: Fields) =>
    setMade({ of: fields.text("label"), token: (await createToken(fields.text("label"))).token });
  const button = (
    <Ask
      title="New token"
      submit="Create token"
      run={create}
      trigger={(open) => <Button onClick={open}>New token…</Button>}
    >
      <TextField
        label="Label"
        name="label"
        required
        autoFocus
        hint="Where you will use it. It can do whatever you can."
      />
    </Ask>
  );
  return (
    <Card
      title="Your tokens"
      lead="For the command line, git and your own programs."
      actions={button}
    >
      {made && <Secret {...made} />}
      <Loaded query={useQuery(tokensQuery)}>
        {(tokens) => (
          <Table label="Your tokens" columns={["Label", "Kind", "Made", "Expires", ""]}>
            {tokens.map(({ id, label, kind, created_at, expires_at }) => (
              <tr key={id}>
                <td>{label}</td>
                <td>{KINDS[kind]}</td>
                <td>
                  <Time at={created_at} />
                </td>
                <td>
                  {expires_at ? (
                    <Time at={expires_at} />
                  ) : (
                    <span className="muted small">Never</span>
                  )}
                </td>
                <td align="right">
                  <Ask
                    title={`Revoke ${label}?`}
                    submit="Revoke"
                    danger
                    run={() => revokeToken(id)}
                    trigger={(open) => (
                      <Button look="quiet" onClick={open}>
                        Revoke…
                      </Button>
                    )}
                  >
                    <p>Whatever uses it is signed out at once.</p>
                  </Ask>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}

function Users() {
  const [made, setMade] = useState<Made>();
  const create = async (fields: Fields) => {
    const { name, token } = await createUser(fields.text("name"), fields.text("role") as Role);
    setMade({ of: name, token });
  };
  const button = (
    <Ask
      title="Add a person"
      submit="Add"
      run={create}
      trigger={(open) => <Button onClick={open}>Add person…</Button>}
    >
      <TextField label="Name" name="name" required autoFocus />
      <RoleField />
    </Ask>
  );
  return (
    <Card title="People" lead="Everyone who can sign in to this installation." actions={button}>
      {made && <Secret {...made} />}
      <Loaded query={useQuery(usersQuery)}>
        {(users) => (
          <People
            people={users}
            setRole={setUserRole}
            remove={deleteUser}
            removal="Their tokens stop working at once."
          />
        )}
      </Loaded>
    </Card>
  );
}

export function AccountPage() {
  const { name, role } = useMe();
  return (
    <Page title="Tokens and people" lead={`You are signed in as ${name}, with the role ${role}.`}>
      <Tokens />
      {role === "owner" && <Users />}
    </Page>
  );
}
