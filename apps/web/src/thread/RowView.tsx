import { Server } from "lucide-react";
import type { ReactNode } from "react";
import { Person } from "../account/Person";
import { Avatar } from "../agents/Avatar";
import { useTitles } from "../agents/flow";
import { Badge } from "../design/Badge";
import { Time } from "../design/Time";
import { useMe } from "../login/api";
import type { Work } from "../session/work";
import { Markdown } from "../text/Markdown";
import { ArtifactView } from "./ArtifactView";
import { ActionLine, GateLine, StepLine, ToolLine } from "./lines";
import type { Log } from "./log";
import { Questions } from "./Questions";
import { type Row, SERVER, voiceOf } from "./rows";

type Props = { row: Row; continues: boolean; work: Work; progress: Log["progress"] };

function Message({ row }: { row: Extract<Row, { kind: "message" }> }) {
  const me = useMe();
  const title = useTitles();
  const author = row.actor.kind === "server" ? "Crewdock" : <Person id={row.actor.id} />;
  return (
    <div className="message" data-dropped={row.dropped}>
      <p className="muted small">
        {row.dropped && <Badge tone="warn">Not delivered</Badge>}{" "}
        {row.actor.id === me.id ? "You" : author}
        {row.to && ` to ${title(row.to)}`} · <Time at={row.at} />
      </p>
      <p className="verbatim bubble">{row.text}</p>
    </div>
  );
}

function Speaker({ row, work }: { row: Row; work: Work }) {
  const task = work.tasks.find(({ id }) => id === row.thread);
  return (
    <div className="speaker">
      <Avatar agent={row.actor.id} />
      <strong>{useTitles()(row.actor.id)}</strong>
      {task && <span className="muted small truncate">{task.title}</span>}
      {row.at && <Time at={row.at} />}
    </div>
  );
}

function Content({ row, work, progress }: Props): ReactNode {
  switch (row.kind) {
    case "message":
      return <Message row={row} />;
    case "said":
      return (
        <div className="said" aria-busy={row.live}>
          <Markdown text={row.text} />
          {row.cutOff && <p className="muted small">Cut off here.</p>}
        </div>
      );
    case "questions":
      return <Questions row={row} session={work.session} />;
    case "tool":
      return (
        <ToolLine
          row={row}
          waits={work.approvals.some(({ id }) => id === row.actionId)}
          live={progress[row.actionId ?? ""]}
        />
      );
    case "action":
      return <ActionLine row={row} live={progress[row.id]} />;
    case "gate":
      return <GateLine row={row} />;
    case "artifact":
      return <ArtifactView name={row.name} content={row.content} />;
    case "step":
      return <StepLine step={row} session={work.session} />;
  }
}

function ServerSpeaker({ at }: { at: string }) {
  return (
    <div className="speaker muted">
      <span className="avatar server">
        <Server />
      </span>
      <strong>Server</strong>
      <Time at={at} />
    </div>
  );
}

export function RowView(props: Props) {
  const { row, continues, work } = props;
  const voice = voiceOf(row);
  const speaker =
    voice === SERVER ? <ServerSpeaker at={row.at} /> : <Speaker row={row} work={work} />;
  return (
    <>
      {voice && !continues && speaker}
      <div className={voice === SERVER ? "by-server" : "indented"}>
        <Content {...props} />
      </div>
    </>
  );
}
