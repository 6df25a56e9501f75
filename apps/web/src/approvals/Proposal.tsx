import { useCallback } from "react";
import type { Action } from "../api/types";
import { Badge } from "../design/Badge";
import { Fold } from "../design/Fold";
import { Notice } from "../design/States";
import { Facts } from "../design/Table";
import { LazyDiff } from "../diff";
import type { Part } from "../diff/types";
import { Code } from "../text/Code";
import { revealed, shortCommit } from "../text/format";
import { languageOf } from "../text/highlight";
import { Markdown } from "../text/Markdown";
import { actionDiffQuery } from "./api";
import {
  type Build,
  BuildView,
  type Hosts,
  HostsView,
  type Secrets,
  SecretsView,
} from "./Ceilings";

// An action's payload is open in the OpenAPI document. These are the fields that get a view.
type File = { path: string; content?: string | null; old?: string | null; new?: string | null };
type Plan = {
  agents?: number | null;
  tasks: { title: string; module: string; description: string; depends_on?: (string | number)[] }[];
};
type Start = {
  image: string;
  rationale: string;
  resources: { cpus: number; memory_mib: number; processes: number };
};

function FileChange({ file }: { file: File }) {
  const language = languageOf(file.path);
  const parts =
    file.content == null
      ? { Replaces: file.old, With: file.new }
      : { "Whole content": file.content };
  return (
    <Fold open summary={<code>{revealed(file.path)}</code>}>
      {Object.entries(parts).map(([label, text]) => (
        <div key={label}>
          <p className="muted small">{label}</p>
          <Code text={text ?? ""} language={language} />
        </div>
      ))}
    </Fold>
  );
}

function PlanView({ plan }: { plan: Plan }) {
  return (
    <>
      <ol className="plan">
        {plan.tasks.map((task) => (
          <li key={task.title}>
            <div className="row">
              <strong>{task.title}</strong>
              <Badge>{task.module}</Badge>
            </div>
            <div className="muted">
              <Markdown text={task.description} />
            </div>
            {task.depends_on?.length ? (
              <p className="small">After: {task.depends_on.join(", ")}</p>
            ) : null}
          </li>
        ))}
      </ol>
      {plan.agents && <Facts of={{ "Agents at once": plan.agents }} />}
    </>
  );
}

function StartView({ start: { image, rationale, resources } }: { start: Start }) {
  const limits = `${resources.cpus} CPUs, ${resources.memory_mib} MiB, ${resources.processes} processes`;
  return (
    <Facts
      of={{
        Image: <code>{image}</code>,
        Limits: limits,
        Network: "None; it is granted separately",
        Why: rationale,
      }}
    />
  );
}

function Change({ action: { id, payload } }: { action: Action }) {
  const branch = payload.into ? "Into" : "Branch";
  const source = useCallback((part?: Part) => actionDiffQuery(id, part), [id]);
  return (
    <>
      <Facts
        of={{
          Title: String(payload.title ?? payload.message),
          Commit: <code>{shortCommit(String(payload.commit))}</code>,
          [branch]: <code>{String(payload.into ?? payload.branch)}</code>,
        }}
      />
      {payload.body ? (
        <Fold summary="Description">
          <Markdown text={String(payload.body)} />
        </Fold>
      ) : null}
      <div className="proposed-change">
        <LazyDiff source={source} />
      </div>
    </>
  );
}

/** The stored arguments, which are what an approval is bound to. */
export function Proposal({ action }: { action: Action }) {
  const { payload } = action;
  switch (action.type) {
    case "terminal":
      return (
        <>
          <Code whole text={String(payload.command)} language="bash" />
          <p className="muted small">
            {payload.background
              ? "Runs in the sandbox in the background, for an hour at most."
              : `Runs in the sandbox, for ${payload.timeout_s} s at most.`}
          </p>
        </>
      );
    case "mcp_call":
      return (
        <>
          <Facts
            of={{
              Server: String(payload.server),
              Tool: <code>{revealed(String(payload.tool))}</code>,
            }}
          />
          <Code whole text={JSON.stringify(payload.arguments, null, 2)} language="json" />
        </>
      );
    case "write_file":
      return <FileChange file={payload as File} />;
    case "open_infra_pr":
      return (
        <>
          <p>{String(payload.title)}</p>
          {(payload.files as File[]).map((file) => (
            <FileChange key={file.path} file={file} />
          ))}
        </>
      );
    case "propose_execution_plan":
      return <PlanView plan={payload as Plan} />;
    case "container_start":
    case "container_start_via_runner":
      return <StartView start={payload as Start} />;
    case "container_stop":
      return <p>Running commands end. The files stay, and dev agents wait until it runs again.</p>;
    case "container_remove":
      return <p>The container is deleted. The repository and its checkouts stay.</p>;
    case "container_network":
      if (payload.network === "none") return <p>The container loses its network.</p>;
      return (
        <Notice tone="warn">
          Code in the sandbox will be able to reach the internet, the host and the host's local
          network, until you revoke it.
        </Notice>
      );
    case "grant_hosts":
      return <HostsView asked={payload as Hosts} />;
    case "grant_secrets":
      return <SecretsView asked={payload as Secrets} />;
    case "revoke_grant":
      return <Facts of={{ Revokes: <code>{String(payload.name)}</code> }} />;
    case "image_build":
      return <BuildView build={payload as Build} />;
    case "git_merge":
    case "open_pr":
      return <Change action={action} />;
    default:
      return <Code whole text={JSON.stringify(payload, null, 2)} language="json" />;
  }
}
