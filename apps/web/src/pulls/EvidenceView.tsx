import { Person } from "../account/Person";
import type { Evidence, GateReport } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { TextArea } from "../design/Field";
import { Fold } from "../design/Fold";
import { Notice } from "../design/States";
import { Code, Output } from "../text/Code";
import { dollars, sentence, shortCommit } from "../text/format";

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

function Report({ label, report }: { label: string; report: GateReport | null }) {
  return (
    <div>
      <h3 className="report-name">
        {label} {report && <code className="muted">{shortCommit(report.commit)}</code>}
      </h3>
      {report ? <Checks report={report} /> : <p className="muted">The gates have not run.</p>}
    </div>
  );
}

export function EvidenceView({
  evidence: { base, head, waivers, cost_usd },
}: {
  evidence: Evidence;
}) {
  return (
    <>
      <Report label="With the change" report={head} />
      {base && <Report label="Before the change" report={base} />}
      {head?.changed_tests.length ? (
        <Notice tone="warn">
          <strong>This change alters tests that existed before</strong>
          {head.changed_tests.map(({ path, change }) => (
            <p key={path}>
              {sentence(change)}: <code>{path}</code>
            </p>
          ))}
        </Notice>
      ) : null}
      {waivers.map(({ commit, by, reason }) => (
        <Notice key={commit + reason} tone="warn">
          <Person id={by} /> waived the gate for {shortCommit(commit)}: {reason}
        </Notice>
      ))}
      <p className="muted small">Model cost: {dollars(cost_usd)}</p>
    </>
  );
}

export function Waive({ run }: { run: (reason: string) => Promise<unknown> }) {
  return (
    <Ask
      title="Waive the gate"
      submit="Waive"
      danger
      run={(fields) => run(fields.text("reason"))}
      trigger={(open) => <Button onClick={open}>Waive gate…</Button>}
    >
      <TextArea
        label="Reason"
        name="reason"
        required
        hint="The work goes on although a check failed. Your name and reason stay in its evidence."
      />
    </Ask>
  );
}
