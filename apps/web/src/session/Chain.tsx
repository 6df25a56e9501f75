import { Check, LoaderCircle, X } from "lucide-react";
import { useFlow } from "../agents/flow";
import { StatusBadge } from "../design/Badge";
import { useProject } from "../projects/api";
import { Sentence } from "../text/Sentence";
import { chainOf, mergeStage, type Stage, stageOf } from "./stages";
import type { Work } from "./work";

const SPOKEN: Record<Stage, string> = {
  untouched: "has not taken part",
  visited: "has taken part",
  done: "done",
  stuck: "stopped",
  working: "working",
  waiting: "waits for you",
};

function Stop({ title, hint, stage }: { title: string; hint: string; stage: Stage }) {
  return (
    <li data-stage={stage} title={hint}>
      <span className="mark">
        {stage === "done" && <Check />}
        {stage === "stuck" && <X />}
        {stage === "working" && <LoaderCircle className="spin" />}
      </span>
      <span className="name">{title}</span>
      <span className="unseen">: {SPOKEN[stage]}</span>
    </li>
  );
}

export function Chain({ work }: { work: Work }) {
  const agents = chainOf(useFlow(), work, useProject().review);
  const { progress, trial, route } = work.session;
  return (
    <div className="chain">
      {!trial?.alone && (
        <ol aria-label="The chain" data-route={route}>
          {agents.map(({ name, title, produces }) => (
            <Stop key={name} title={title} hint={produces} stage={stageOf(name, work)} />
          ))}
          <Stop title="Merge" hint="A person reviews and merges" stage={mergeStage(work)} />
        </ol>
      )}
      <p className="standing" role="status" aria-label="Where the work stands">
        <StatusBadge status={progress.state} />{" "}
        <span className="clamped">
          <Sentence text={progress.detail.split("\n")[0]} />
        </span>
      </p>
    </div>
  );
}
