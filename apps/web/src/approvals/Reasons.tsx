import type { Action, Verdict } from "../api/types";
import { Badge } from "../design/Badge";
import { sentence } from "../text/format";
import { Sentence } from "../text/Sentence";
import { VERDICTS } from "./words";

export function VerdictBadge({ verdict }: { verdict: Verdict }) {
  return <Badge tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].label}</Badge>;
}

export function Reasons({ reasons }: { reasons: Action["reasons"] }) {
  return (
    <ol className="reasons">
      {reasons.map(({ stage, verdict, text }) => (
        <li key={stage}>
          <span className="muted">{sentence(stage)}</span>
          <span>
            <Sentence text={text} />
          </span>
          <VerdictBadge verdict={verdict} />
        </li>
      ))}
    </ol>
  );
}
