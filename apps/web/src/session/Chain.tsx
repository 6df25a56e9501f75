import { Check, LoaderCircle } from "lucide-react";
import { useFlow, useTitles } from "../agents/flow";
import { chainOf, mergeStage, type Stage, stageOf, standing } from "./standing";
import type { Work } from "./work";

const SPOKEN: Record<Stage, string> = {
  untouched: "not involved yet",
  visited: "has taken part",
  working: "working",
  waiting: "waits for you",
};

function Stop({ title, hint, stage }: { title: string; hint: string; stage: Stage }) {
  return (
    <li data-stage={stage} title={hint}>
      <span className="mark">
        {stage === "visited" && <Check />}
        {stage === "working" && <LoaderCircle className="spin" />}
      </span>
      <span className="name">{title}</span>
      <span className="unseen">: {SPOKEN[stage]}</span>
    </li>
  );
}

export function Chain({ work }: { work: Work }) {
  const flow = useFlow();
  const [tone, sentence] = standing(work, useTitles());
  return (
    <div className="chain">
      <ol aria-label="The chain">
        {chainOf(flow, work).map(({ name, title, produces }) => (
          <Stop key={name} title={title} hint={produces} stage={stageOf(name, work)} />
        ))}
        <Stop title="Merge" hint="A person reviews and merges" stage={mergeStage(work)} />
      </ol>
      <p
        className="standing toned"
        role="status"
        aria-label="Where the work stands"
        data-tone={tone}
      >
        {sentence}
      </p>
    </div>
  );
}
