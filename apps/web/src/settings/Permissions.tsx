import { useMutation, useQuery } from "@tanstack/react-query";
import { useCommand } from "../api/cache";
import { mergeLines } from "../api/merging";
import type { Schemas } from "../api/types";
import { VerdictBadge } from "../approvals/Reasons";
import { deciding } from "../approvals/why";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { useDraftOf } from "../design/drafts";
import { TextArea } from "../design/Field";
import { linesIn } from "../design/form";
import { Overtaken } from "../design/Overtaken";
import { Card } from "../design/Page";
import { Failure, Loaded } from "../design/States";
import { Table } from "../design/Table";
import { toast } from "../design/Toasts";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { count } from "../text/format";
import { Sentence } from "../text/Sentence";
import { type Patterns, permissionsQuery, replay, savePermissions } from "./api";
import { Explain } from "./Explain";

type Edits = { from: Schemas["PermissionsVersion"] } & Partial<Record<keyof Patterns, string>>;

const LISTS = [
  ["deny", "Deny", "Terminal(rm -rf *)"],
  ["ask", "Ask", "ContainerStart()"],
  ["allow", "Allow", "Terminal(npm test:*)"],
] as const;

function Replayed({ result: { items, examined, more } }: { result: Schemas["Replay"] }) {
  return (
    <div className="stack tight" role="status">
      <strong>
        This draft would have changed {more && "more than "}
        {items.length} of {count(examined, "past verdict")}.
      </strong>
      {items.length > 0 && (
        <Table label="Changed verdicts" columns={["Action", "Was", "Would be", "Why"]}>
          {items.map(({ action_id, summary, was, would_be }) => (
            <tr key={action_id}>
              <td>{summary}</td>
              <td>
                <VerdictBadge verdict={was} />
              </td>
              <td>
                <VerdictBadge verdict={would_be.verdict} />
              </td>
              <td className="muted">
                <Sentence text={deciding(would_be.reasons)?.text} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </div>
  );
}

function Drafting({ inForce }: { inForce: Schemas["PermissionsVersion"] }) {
  const { id, role } = useProject();
  const [edits, setEdits] = useDraftOf<Edits>(`${id} permission edits`);
  const from = edits?.from ?? inForce;
  const textOf = (list: keyof Patterns) => edits?.[list] ?? from[list].join("\n");
  const draft = {
    deny: linesIn(textOf("deny")),
    ask: linesIn(textOf("ask")),
    allow: linesIn(textOf("allow")),
  };
  const edited = edits !== undefined;
  const replaying = useMutation({ mutationFn: () => replay(id, draft) });
  const saving = useCommand(() => savePermissions(id, draft, from.version), {
    onSuccess: () => {
      setEdits(undefined);
      toast("Permissions saved.");
    },
  });
  const edit = (list: keyof Patterns, text: string) => {
    setEdits({ ...edits, from, [list]: text });
    replaying.reset();
    saving.reset();
  };
  const merge = () => {
    const both = (list: keyof Patterns) =>
      mergeLines(from[list], draft[list], inForce[list]).join("\n");
    setEdits({ from: inForce, deny: both("deny"), ask: both("ask"), allow: both("allow") });
    replaying.reset();
    saving.reset();
  };
  return (
    <>
      <Card
        title="Permissions"
        lead="One pattern a line. Deny beats ask, and ask beats allow."
        actions={
          edited ? (
            <Badge tone="warn">Unsaved draft</Badge>
          ) : (
            <Badge>Version {inForce.version}</Badge>
          )
        }
      >
        <div className="columns">
          {LISTS.map(([list, label, example]) => (
            <TextArea
              key={list}
              label={label}
              rows={6}
              className="mono"
              spellCheck={false}
              hint={
                <>
                  Such as <code>{example}</code>
                </>
              }
              value={textOf(list)}
              onChange={({ target }) => edit(list, target.value)}
            />
          ))}
        </div>
        {from.version !== inForce.version && !saving.isPending && (
          <Overtaken version={inForce.version} merge={merge} />
        )}
        <Failure error={saving.error ?? replaying.error} />
        <div className="row">
          {reaches(role, "maintainer") ? (
            <Button
              look="primary"
              disabled={!edited}
              busy={saving.isPending}
              onClick={() => saving.mutate(undefined)}
            >
              Save permissions
            </Button>
          ) : (
            <span className="muted small">You can try a draft. Saving takes a maintainer.</span>
          )}
          <Button busy={replaying.isPending} onClick={() => replaying.mutate()}>
            Replay over past actions
          </Button>
          {edited && (
            <Button look="quiet" onClick={() => setEdits(undefined)}>
              Discard
            </Button>
          )}
        </div>
        {replaying.data && <Replayed result={replaying.data} />}
      </Card>
      <Explain draft={draft} />
    </>
  );
}

export function Permissions() {
  return (
    <Loaded query={useQuery(permissionsQuery(useProject().id))}>
      {(inForce) => <Drafting inForce={inForce} />}
    </Loaded>
  );
}
