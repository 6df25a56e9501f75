import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useFlow, withDevAgents } from "../agents/flow";
import type { ActionType } from "../api/types";
import { Reasons, VerdictBadge } from "../approvals/Reasons";
import { ACTION_NAMES } from "../approvals/words";
import { architectureQuery } from "../architecture/api";
import { Button } from "../design/Button";
import { useDraft } from "../design/drafts";
import { SelectField, TextField } from "../design/Field";
import { type Fields, submitting } from "../design/form";
import { Card } from "../design/Page";
import { Failure } from "../design/States";
import { useProject } from "../projects/api";
import { explain, type Patterns } from "./api";

const SUBJECTS: Partial<Record<ActionType, { label: string; placeholder: string }>> = {
  terminal: { label: "Command", placeholder: "git push origin main" },
  write_file: { label: "Path", placeholder: "certs/key.pem" },
  mcp_call: { label: "Server and tool", placeholder: "tracker get_issue" },
};

export function Explain({ draft }: { draft: Patterns }) {
  const { id } = useProject();
  const agents = withDevAgents(useFlow(), useQuery(architectureQuery(id)).data?.modules);
  const [type, setType] = useState<ActionType>("terminal");
  const subject = useDraft(`${id} explain ${type}`);
  const asking = useMutation({
    mutationFn: ({ fields, under }: { fields: Fields; under: Patterns }) =>
      explain(id, {
        type,
        agent: fields.optional("agent"),
        command: fields.optional("command"),
        permissions: under,
      }),
  });
  const isCurrent = JSON.stringify(asking.variables?.under) === JSON.stringify(draft);
  return (
    <Card
      title="Try an action"
      lead="See what policy would say under the patterns above, saved or not. Nothing runs."
    >
      <form
        className="stack"
        onSubmit={submitting((fields) => asking.mutate({ fields, under: draft }))}
        onChange={asking.reset}
      >
        <div className="columns">
          <SelectField label="Proposed by" name="agent">
            <option value="">You</option>
            {agents
              .filter((agent) => agent.actions.length)
              .map(({ name, title }) => (
                <option key={name} value={name}>
                  {title}
                </option>
              ))}
          </SelectField>
          <SelectField
            label="Action"
            value={type}
            onChange={({ target }) => setType(target.value as ActionType)}
          >
            {Object.entries(ACTION_NAMES).map(([value, name]) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </SelectField>
          {SUBJECTS[type] && (
            <TextField
              key={type}
              name="command"
              className="mono"
              required
              value={subject.text}
              onChange={({ target }) => subject.write(target.value)}
              {...SUBJECTS[type]}
            />
          )}
        </div>
        <div>
          <Button type="submit" busy={asking.isPending}>
            Explain
          </Button>
        </div>
      </form>
      <Failure error={isCurrent ? asking.error : null} />
      {asking.data && isCurrent && (
        <div className="stack tight" role="status">
          <p>
            <strong>Verdict</strong> <VerdictBadge verdict={asking.data.verdict} />
          </p>
          <Reasons reasons={asking.data.reasons} />
        </div>
      )}
    </Card>
  );
}
