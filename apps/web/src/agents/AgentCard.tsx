import { Switch } from "@base-ui/react/switch";
import { useCommand } from "../api/cache";
import type { Agent, AutonomyRule, Verdict } from "../api/types";
import { ACTION_NAMES, VERDICTS } from "../approvals/words";
import { CommandButton } from "../design/CommandButton";
import { Failure, Notice } from "../design/States";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { Avatar } from "./Avatar";
import { removeRule, setRule } from "./api";

const nameOf = ({ action_type }: AutonomyRule) =>
  action_type === "*" ? "Everything" : ACTION_NAMES[action_type];

function StillApply({ rules, mode }: { rules: AutonomyRule[]; mode: Verdict }) {
  const { id, role } = useProject();
  if (!rules.length) return null;
  return (
    <Notice tone="warn">
      <strong>These rules still win over {mode === "auto_approve" ? "auto" : "manual"}</strong>
      {rules.map((rule) => (
        <div key={rule.action_type} className="row">
          <span className="grow">
            {nameOf(rule)}: {VERDICTS[rule.mode].label.toLowerCase()}
          </span>
          <CommandButton
            disabled={!reaches(role, "maintainer")}
            aria-label={`Change to ${VERDICTS[mode].label.toLowerCase()}: ${nameOf(rule)}`}
            run={() => setRule(id, { ...rule, mode })}
          >
            Change to {VERDICTS[mode].label.toLowerCase()}
          </CommandButton>
        </div>
      ))}
    </Notice>
  );
}

export function AgentCard({ agent, rules }: { agent: Agent; rules: AutonomyRule[] }) {
  const { id, role } = useProject();
  const change = useCommand<[AutonomyRule["action_type"], Verdict | ""], unknown>(
    ([action_type, mode]) => {
      const rule = { agent: agent.name, action_type, mode: mode || "deny" };
      return mode ? setRule(id, rule) : removeRule(id, rule);
    },
  );
  const locked = !reaches(role, "maintainer");
  const overall = rules.find((rule) => rule.action_type === "*");
  const specific = rules.filter((rule) => rule !== overall);
  const types = new Set([
    ...agent.actions,
    ...specific.map((rule) => rule.action_type),
    "*" as const,
  ]);
  const auto = overall?.mode === "auto_approve";
  return (
    <section className="card stack" aria-label={agent.title}>
      <div className="row">
        <Avatar agent={agent.name} />
        <div className="grow">
          <h2>{agent.title}</h2>
          <p className="muted small">{agent.produces}</p>
        </div>
        <span className="muted small">{auto ? "Auto" : overall ? "Manual" : "Default"}</span>
        <Switch.Root
          className="switch"
          aria-label={`Auto for ${agent.title}`}
          checked={auto}
          disabled={locked}
          onCheckedChange={(on) => change.mutate(["*", on ? "auto_approve" : "require_approval"])}
        >
          <Switch.Thumb />
        </Switch.Root>
      </div>
      {overall && overall.mode !== "deny" && (
        <StillApply
          mode={overall.mode}
          rules={specific.filter((rule) => rule.mode !== overall.mode)}
        />
      )}
      <div className="stack tight">
        {[...types].map((type) => (
          <label key={type} className="row rule">
            <span className="grow">
              {type === "*" ? "Anything without a rule" : ACTION_NAMES[type]}
            </span>
            <select
              disabled={locked}
              value={rules.find((rule) => rule.action_type === type)?.mode ?? ""}
              onChange={({ target }) => change.mutate([type, target.value as Verdict])}
            >
              <option value="">{type === "*" ? "Default" : "No rule"}</option>
              {Object.entries(VERDICTS).map(([mode, { label }]) => (
                <option key={mode} value={mode}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        ))}
      </div>
      {Object.keys(agent.seeds).length > 0 && (
        <p className="muted small">
          Accepting a handoff to this agent puts its usual rules back. An <code>ask</code> pattern
          in the permissions outlasts that.
        </p>
      )}
      {!overall && agent.actions.includes("terminal") && (
        <p className="muted small">
          By default, commands and edits go ahead inside a running sandbox, and ask anywhere else.
        </p>
      )}
      <Failure error={change.error} />
    </section>
  );
}
