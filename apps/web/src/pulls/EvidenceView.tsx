import "./pulls.css";
import type { ComponentProps, ReactNode } from "react";
import { Person } from "../account/Person";
import type { Evidence, GateReport } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { TextArea } from "../design/Field";
import { Fold } from "../design/Fold";
import { Notice } from "../design/States";
import { toneOf } from "../design/tone";
import { Code, Output } from "../text/Code";
import { dollars, revealed, sentence, shortCommit } from "../text/format";

/** A check that did not run never counts towards "passed". */
export function verdictOf({ checks }: GateReport): string {
  const has = (status: string) => checks.some((check) => check.status === status);
  if (has("failed")) return "failed";
  if (has("untested")) return "untested";
  if (!has("passed")) return "not_run";
  return has("not_run") ? "partly_run" : "passed";
}

export function Checks({ report }: { report: GateReport }) {
  return report.checks.map(({ name, subject, status, command, exit_code, output }, index) => (
    <Fold
      key={index}
      className="check"
      open={status === "failed"}
      summary={
        <>
          <span className="grow">
            {sentence(name)}{" "}
            {subject !== sentence(name) && <span className="muted">{subject}</span>}
          </span>
          <StatusBadge status={status} />
        </>
      }
    >
      {command && <Code text={command} language="bash" />}
      <Output text={output} />
      {exit_code !== null && <p className="muted small">Exit code {exit_code}</p>}
    </Fold>
  ));
}

function Report({ label, report }: { label: string; report: GateReport }) {
  return (
    <div>
      <h3 className="report-name">
        {label} <code className="muted">{shortCommit(report.commit)}</code>
      </h3>
      <Checks report={report} />
    </div>
  );
}

/** The one true line. Whatever keeps the verdict from "passed" is first in it. */
export function Headline({ evidence: { verdict, headline } }: { evidence: Evidence }) {
  return (
    <Notice tone={toneOf(verdict ?? "")}>
      <strong>{headline}</strong>
    </Notice>
  );
}

type NamesProps = { title: string; findings: { name: string; detail?: string }[] };

function Names({
  title,
  findings,
  open,
  children,
}: NamesProps & Partial<ComponentProps<typeof Fold>>) {
  return (
    <Fold className="check" open={open} summary={<span className="grow">{title}</span>}>
      {children}
      {findings.map(({ name, detail }, index) => (
        <div key={index}>
          {name && <code>{revealed(name)}</code>}
          {detail && <p className="muted small verbatim">{detail}</p>}
        </div>
      ))}
    </Fold>
  );
}

function RemarkView({ remark }: { remark: Evidence["remarks"][number] }) {
  const { level, title, meaning, by, reason, findings } = remark;
  return (
    <Names
      title={sentence(level === "note" ? title : `${level}: ${title}`)}
      open={level !== "note"}
      findings={findings}
    >
      <p className="muted small">{meaning}</p>
      {by && (
        <p className="verbatim">
          <strong>{by}</strong> {level === "waived" ? "waived this" : "stands by this"}: {reason}
        </p>
      )}
    </Names>
  );
}

function Findings({ evidence: { remarks, tests } }: { evidence: Evidence }) {
  const shown = (isNote: boolean) =>
    remarks
      .filter(({ level }) => (level === "note") === isNote)
      .map((remark, index) => <RemarkView key={index} remark={remark} />);
  const good = {
    fixed: tests.fixed,
    "new and proven: they fail on the old code": tests.proven,
    "new, and not proven": tests.added.filter((name) => !tests.proven.includes(name)),
  };
  return (
    <div>
      {shown(false)}
      {Object.entries(good).map(
        ([what, names]) =>
          names.length > 0 && (
            <Names
              key={what}
              title={`${names.length} ${what}`}
              findings={names.map((name) => ({ name }))}
            />
          ),
      )}
      {shown(true)}
    </div>
  );
}

function Opinion({ review }: { review: NonNullable<Evidence["reviews"]>[number] }) {
  return (
    <div className="stack tight">
      <h3>A model's opinion of “{review.task}”</h3>
      <p className="verbatim">{review.summary}</p>
      {review.comments.map(({ path, line, text }, index) => (
        <p key={index} className="verbatim small">
          {path && <code>{line ? `${path}:${line}` : path}</code>} {text}
        </p>
      ))}
      {review.answer && <p className="muted small">The agent then reported: {review.answer}</p>}
    </div>
  );
}

/** `children` stand right under the headline. */
export function EvidenceView({ evidence, children }: { evidence: Evidence; children?: ReactNode }) {
  const { base, head, waivers, remarks, reviews = [], cost_usd } = evidence;
  const unshown = waivers.filter((waiver) => !remarks.some((one) => one.reason === waiver.reason));
  return (
    <>
      <Headline evidence={evidence} />
      {children}
      <Findings evidence={evidence} />
      <div className="reports">
        {" "}
        {head && <Report label="With the change" report={head} />}
        {base && <Report label="Before the change" report={base} />}
      </div>
      {unshown.map(({ commit, by, reason }) => (
        <p key={commit + reason} className="small">
          <Person id={by} /> waived the gate for {shortCommit(commit)}: {reason}
        </p>
      ))}
      {reviews.map((review) => (
        <Opinion key={review.commit} review={review} />
      ))}
      <p className="muted small">Model cost so far: {dollars(cost_usd)}</p>
    </>
  );
}

export function Waive({
  about,
  run,
}: {
  about: string;
  run: (reason: string) => Promise<unknown>;
}) {
  return (
    <Ask
      title="Waive the gate"
      about={about}
      submit="Waive"
      danger
      run={(fields) => run(fields.text("reason"))}
      trigger={(open) => <Button onClick={open}>Waive gate…</Button>}
    >
      <TextArea
        label="Reason"
        name="reason"
        required
        hint="This covers the failures shown now, and no other. Your name and reason stay in its evidence."
      />
    </Ask>
  );
}
