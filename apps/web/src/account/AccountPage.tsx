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
  reissue,
  revokeToken,
  setUserRole,
  tokensQuery,
  usersQuery,
} from "./api";
import { Expiry, ExpiryField, expiryIn } from "./Expiry";
import { People, RoleField } from "./People";
import { type Made, Secret } from "./Secret";

const KINDS = { api: "API", browser: "Browser", login: "Login link", runner: "Runner" };

function Tokens() {
  const [made, setMade] = useState<Made>();
  const create = async (fields: Fields) => {
    const label = fields.text("label");
    setMade({ of: label, token: (await createToken(label, expiryIn(fields))).token });
  };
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
      <ExpiryField />
    </Ask>
  );
  return (
    <Card
      title="Your tokens"
      lead={
        <>
          For the command line, as <code>CREWDOCK_TOKEN</code>, for git and for your own programs.
        </>
      }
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
                  <Expiry at={expires_at} />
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

function Reissue({ id, name, show }: { id: string; name: string; show: (made: Made) => void }) {
  return (
    <Ask
      title={`Reissue the sign-in of ${name}?`}
      submit="Reissue"
      danger
      run={async (fields) => show({ of: name, ...(await reissue(id, expiryIn(fields))) })}
      trigger={(open) => (
        <Button look="quiet" onClick={open}>
          Reissue…
        </Button>
      )}
    >
      <p>
        All their tokens stop working, those of their runners too, and they are signed out. You get
        a new token and a login link to hand to them.
      </p>
      <ExpiryField />
    </Ask>
  );
}

function Users() {
  const me = useMe();
  const [made, setMade] = useState<Made>();
  const create = async (fields: Fields) => {
    const { name, token } = await createUser(
      fields.text("name"),
      fields.text("role") as Role,
      expiryIn(fields),
    );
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
      <ExpiryField />
    </Ask>
  );
  return (
    <Card
      title="People"
      lead="Everyone who can sign in to this installation. Whoever signs on gets the role of their groups each time."
      actions={button}
    >
      {made && <Secret {...made} />}
      <Loaded query={useQuery(usersQuery)}>
        {(users) => (
          <People
            people={users}
            more={({ id, name }) => id !== me.id && <Reissue id={id} name={name} show={setMade} />}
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
