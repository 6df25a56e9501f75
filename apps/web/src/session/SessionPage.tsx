import "./session.css";
import { useQuery } from "@tanstack/react-query";
import { PanelRight } from "lucide-react";
import { useState } from "react";
import { useParams, useSearchParams } from "react-router";
import type { Session } from "../api/types";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { Loaded } from "../design/States";
import { useTitle } from "../shell/title";
import { Problems } from "../status/Problems";
import { TaskDialog } from "../tasks/TaskDialog";
import { Thread } from "../thread/Thread";
import { useNewestPage } from "../thread/useLog";
import { sessionQuery } from "./api";
import { Chain } from "./Chain";
import { Decisions } from "./Decisions";
import { Foot } from "./Foot";
import { Overview } from "./Overview";
import { SessionMenu } from "./SessionMenu";
import { nameOf } from "./title";
import { useWork, type Work } from "./work";

function OpenedTask({ work: { tasks } }: { work: Work }) {
  const [search, setSearch] = useSearchParams();
  const task = tasks.find(({ id }) => id === search.get("task"));
  return task && <TaskDialog task={task} all={tasks} onClose={() => setSearch({})} />;
}

function Head({ work }: { work: Work }) {
  const [search] = useSearchParams();
  const [overview, setOverview] = useState(false);
  const title = nameOf(work.session);
  useTitle(title);
  return (
    <div className="session-head">
      <div className="row">
        <h1 className="grow truncate" title={title}>
          {title}
        </h1>
        <span className="narrow-only">
          <Button icon={PanelRight} aria-label="Overview" onClick={() => setOverview(true)} />
        </span>
        <SessionMenu session={work.session} />
      </div>
      <Chain work={work} />
      {overview && !search.has("task") && (
        <Dialog title="Overview" onClose={() => setOverview(false)}>
          <Overview work={work} />
        </Dialog>
      )}
    </div>
  );
}

function SessionView({ session }: { session: Session }) {
  const work = useWork(session);
  return (
    <div className="session">
      <div className="conversation">
        <Head work={work} />
        <Loaded query={useNewestPage(session.id, session.last_seq)}>
          {(newest) => (
            <Thread work={work} newest={newest}>
              <Problems />
              <Decisions work={work} />
            </Thread>
          )}
        </Loaded>
        <div className="session-foot stack tight">
          <Foot work={work} />
        </div>
      </div>
      <aside className="overview" aria-label="Overview">
        <Overview work={work} />
      </aside>
      <OpenedTask work={work} />
    </div>
  );
}

export function SessionPage() {
  const query = useQuery(sessionQuery(useParams().sessionId ?? ""));
  return (
    <Loaded query={query}>{(session) => <SessionView key={session.id} session={session} />}</Loaded>
  );
}
