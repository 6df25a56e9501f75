import { useQuery } from "@tanstack/react-query";
import { Check, CircleAlert, Dot, LoaderCircle, X } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Progress, Session } from "../api/types";
import { actionQuery } from "../approvals/api";
import { Proposal } from "../approvals/Proposal";
import { Reasons } from "../approvals/Reasons";
import { PullProgress } from "../containers/PullProgress";
import { Fold } from "../design/Fold";
import { Loaded } from "../design/States";
import { type Tone, toneOf } from "../design/tone";
import { Checks, verdictOf } from "../pulls/EvidenceView";
import { Code, Output } from "../text/Code";
import { sentence, shortCommit } from "../text/format";
import { languageOf } from "../text/highlight";
import { Sentence } from "../text/Sentence";
import type { Row, Step } from "./rows";

type RowOf<Kind> = { row: Extract<Row, { kind: Kind }>; live?: Progress };

const MARKS = { plain: Dot, accent: Dot, good: Check, warn: CircleAlert, bad: X };

type LineProps = {
  tone?: Tone;
  running?: boolean;
  text: ReactNode;
  note?: string;
  children?: ReactNode;
};

function Line({ tone = "plain", running, text, note, children }: LineProps) {
  const Mark = running ? LoaderCircle : MARKS[tone];
  const summary = (
    <>
      <Mark className={running ? "toned spin" : "toned"} data-tone={tone} />
      <span className="line-text">
        {text}{" "}
        {note && (
          <span className="badge" data-tone={tone}>
            {sentence(note)}
          </span>
        )}
      </span>
    </>
  );
  return children ? (
    <Fold className="line" summary={summary}>
      {children}
    </Fold>
  ) : (
    <div className="line flat" data-tone={tone}>
      {summary}
    </div>
  );
}

function Live({ progress }: { progress?: Progress }) {
  if (!progress) return null;
  return progress.kind === "pull" ? (
    <PullProgress pull={progress} />
  ) : (
    <Output text={progress.text.trimEnd().split("\n").slice(-8).join("\n")} />
  );
}

function Arguments({ args }: { args: Record<string, unknown> }) {
  return Object.entries(args).map(([name, value]) => (
    <div key={name}>
      <p className="small">{name}</p>
      {typeof value === "string" ? (
        <Code
          text={value}
          language={
            name === "command" ? "bash" : name === "content" ? languageOf(String(args.path)) : ""
          }
        />
      ) : (
        <Code text={JSON.stringify(value, null, 2)} language="json" />
      )}
    </div>
  ));
}

export function ToolLine({
  row: { call, result },
  live,
  waits,
}: RowOf<"tool"> & { waits: boolean }) {
  const status = result?.status ?? (waits ? "pending" : "executing");
  const plain = status === "ok" || status === "executing";
  return (
    <div>
      <Line
        tone={toneOf(status)}
        running={status === "executing"}
        text={call.narration}
        note={plain ? undefined : status}
      >
        <Arguments args={call.args} />
        {result && (
          <div>
            <p className="small">
              result of <code>{call.tool}</code>
            </p>
            <Output text={result.content} />
          </div>
        )}
      </Line>
      {!result && <Live progress={live} />}
    </div>
  );
}

function ActionRecord({ id }: { id: string }) {
  return (
    <Loaded query={useQuery(actionQuery(id))}>
      {(action) => (
        <>
          <Proposal action={action} />
          {typeof action.result?.output === "string" && <Output text={action.result.output} />}
          <Reasons reasons={action.reasons} />
        </>
      )}
    </Loaded>
  );
}

export function ActionLine({ row: { id, summary, status, error }, live }: RowOf<"action">) {
  const running = status === "executing";
  return (
    <div>
      <Line
        tone={toneOf(status)}
        running={running}
        text={error ? `${summary}: ${error}` : summary}
        note={running || status === "executed" ? undefined : status}
      >
        <ActionRecord id={id} />
      </Line>
      <Live progress={live} />
    </div>
  );
}

const GATES = {
  base: "Tests before the change",
  task: "Gates on the task",
  integration: "Gates on the session's branch",
  infra: "Gates on the infra files",
};

export function GateLine({ row: { stage, report, failed, headline } }: RowOf<"gate">) {
  // A check's own status may be a failure that the base had too, so the headline comes first.
  const standing = /^(Flagged|Untested|Waived)/.exec(headline ?? "")?.[1]?.toLowerCase();
  const verdict = headline ? (failed ? "failed" : (standing ?? "passed")) : verdictOf(report);
  return (
    <Line
      tone={toneOf(verdict)}
      text={`${GATES[stage]}, at ${shortCommit(report.commit)}${headline ? `: ${headline}` : ""}`}
      note={verdict}
    >
      <Checks report={report} />
    </Line>
  );
}

export function StepLine({
  step: { text, tone, detail, link },
  session,
}: {
  step: Step;
  session: Session;
}) {
  const address = link?.startsWith("?") ? link : `/projects/${session.project_id}/${link}`;
  if (link)
    return (
      <Line
        tone={tone}
        text={
          <>
            <Link to={address}>{text}</Link>
            {detail && ` · ${detail.split("\n")[0]}`}
          </>
        }
      />
    );
  return (
    <Line tone={tone} text={<Sentence text={text} />}>
      {detail && <Output text={detail} />}
    </Line>
  );
}
