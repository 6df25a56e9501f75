import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Schemas } from "../api/types";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Copyable } from "../design/Copyable";
import { Ask } from "../design/Dialog";
import { TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { Card } from "../design/Page";
import { Loaded, Notice } from "../design/States";
import { Table } from "../design/Table";
import { Time } from "../design/Time";
import { toast } from "../design/Toasts";
import { useProject } from "../projects/api";
import { addAddress, addressesQuery, newSigningSecret, removeAddress, testAddress } from "./api";

type Address = Schemas["NoticeAddress"];

const LEAD = "People are told, with a link, when a session needs them, is delivered or is stuck.";

const nameOf = (address: Address) => address.name ?? address.hint;

function LastNotice({ address: { sent_at, failed_at, failure } }: { address: Address }) {
  const works = sent_at && !(failed_at && Date.parse(failed_at) > Date.parse(sent_at));
  if (!sent_at && !failed_at) return <span className="muted">None yet</span>;
  return (
    <>
      {works && (
        <p>
          <Badge tone="good">Sent</Badge> <Time at={sent_at} />
        </p>
      )}
      {failed_at && (
        <p className={works ? "muted small" : ""}>
          {works ? "Last failed" : <Badge tone="bad">Failed</Badge>} <Time at={failed_at} />{" "}
          {failure}
        </p>
      )}
    </>
  );
}

function Row({ address, renew }: { address: Address; renew: () => Promise<void> }) {
  const { id } = useProject();
  const name = nameOf(address);
  const test = async () => {
    const { sent } = await testAddress(id, address.id);
    toast(`The test notice was ${sent ? "sent" : "not sent"}.`, sent ? "good" : "bad");
  };
  return (
    <tr>
      <td className="address-cell">
        {address.name && <p>{address.name}</p>}
        <code>{address.hint}</code>
      </td>
      <td className="last-notice-cell">
        <LastNotice address={address} />
      </td>
      <td>
        <div className="row end">
          {address.kind === "webhook" && (
            <Ask
              title={`Make a new secret for ${name}?`}
              submit="Make a new secret"
              run={renew}
              trigger={(open) => (
                <Button aria-label={`New secret for ${name}`} onClick={open}>
                  New secret…
                </Button>
              )}
            >
              <p>From now on, notices no longer verify with the old one.</p>
            </Ask>
          )}
          <CommandButton aria-label={`Test ${name}`} run={test}>
            Test
          </CommandButton>
          <Ask
            title={`Remove ${name}?`}
            submit="Remove"
            danger
            run={() => removeAddress(id, address.id)}
            trigger={(open) => (
              <Button aria-label={`Remove ${name}`} onClick={open}>
                Remove…
              </Button>
            )}
          >
            <p>To add it again, you will need its URL.</p>
          </Ask>
        </div>
      </td>
    </tr>
  );
}

/** It keeps its own value, so that the secret stays out of the browser's saved drafts. */
function UrlField() {
  const [url, setUrl] = useState("");
  return (
    <TextField
      label="URL"
      name="url"
      className="mono"
      required
      spellCheck={false}
      value={url}
      onChange={(event) => setUrl(event.target.value)}
      hint="An Apprise URL for chat or mail, such as slack://… or mailtos://…, or a webhook's https address. It is never shown again."
    />
  );
}

function Addresses() {
  const { id } = useProject();
  const [made, setMade] = useState<{ address: Address; secret: string }>();
  const renew = async (address: Address) =>
    setMade({ address, ...(await newSigningSecret(id, address.id)) });
  const add = async (fields: Fields) => {
    const added = await addAddress(id, { url: fields.text("url"), name: fields.optional("name") });
    if (added.kind === "webhook") await renew(added);
  };
  const adding = (
    <Ask
      title="Add an address"
      submit="Add"
      run={add}
      trigger={(open) => <Button onClick={open}>Add address…</Button>}
    >
      <UrlField />
      <TextField label="Name" name="name" hint="Optional. To tell it from the others." />
    </Ask>
  );
  return (
    <Card title="Notices" lead={LEAD} actions={adding}>
      {made && (
        <Notice tone="good" role="alert">
          <p>Copy the signing secret for {nameOf(made.address)} now. It is not shown again.</p>
          <Copyable label="the signing secret" text={made.secret} />
        </Notice>
      )}
      <Loaded query={useQuery(addressesQuery(id))}>
        {(addresses) =>
          addresses.length ? (
            <Table label="Addresses" columns={["Address", "Last notice", ""]}>
              {addresses.map((address) => (
                <Row key={address.id} address={address} renew={() => renew(address)} />
              ))}
            </Table>
          ) : (
            <p className="muted">Nobody is told.</p>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Notices() {
  const { id, role } = useProject();
  if (role === "owner") return <Addresses key={id} />;
  return (
    <Card title="Notices" lead={LEAD}>
      <p className="muted">Only an owner can see and change where they go.</p>
    </Card>
  );
}
