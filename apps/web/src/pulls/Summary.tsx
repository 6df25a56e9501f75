import type { PullRequest } from "../api/types";
import { Badge, StatusBadge } from "../design/Badge";
import { Notice } from "../design/States";
import { Sentence } from "../text/Sentence";
import { Headline } from "./EvidenceView";
import { missingWork, pullLabel, pullTone } from "./standing";

type Props = { pull: PullRequest };

export function PullBadge({ pull }: Props) {
  if (pull.status === "gating") return <StatusBadge status={pull.status} />;
  return <Badge tone={pullTone(pull)}>{pullLabel(pull)}</Badge>;
}

export function Detail({ pull }: Props) {
  if (!pull.detail) return null;
  return (
    <Notice tone={pullTone(pull)}>
      <p className="verbatim">
        <Sentence text={pull.detail} />
      </p>
    </Notice>
  );
}

export function MissingWork({ pull }: Props) {
  return missingWork(pull).map(({ tone, text }) => (
    <Notice key={text} tone={tone}>
      {text}
    </Notice>
  ));
}

/** All that anyone must know before a merge. It reads the same wherever one is offered. */
export function Summary({ pull }: Props) {
  return (
    <div className="stack tight">
      <Detail pull={pull} />
      <Headline evidence={pull.evidence} />
      <MissingWork pull={pull} />
    </div>
  );
}
