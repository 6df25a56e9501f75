import { useQuery } from "@tanstack/react-query";
import { ExternalLink } from "lucide-react";
import { useRef } from "react";
import { Link, useParams, useSearchParams } from "react-router";
import type { PullRequest } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Copyable } from "../design/Copyable";
import { Fold } from "../design/Fold";
import { Card, Page } from "../design/Page";
import { Loaded } from "../design/States";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { shortCommit } from "../text/format";
import { isWebLink, Markdown } from "../text/Markdown";
import { pullRequestQuery, waivePullRequest } from "./api";
import { Changes, type ChangesHandle } from "./Changes";
import { Correction, taskPath } from "./Correction";
import { EvidenceView, Waive } from "./EvidenceView";
import { Merge } from "./Merge";
import { Review } from "./Review";
import { Detail, MissingWork, PullBadge } from "./Summary";
import { hasEnded, whyNotMergeable } from "./standing";
import { useUnsent } from "./unsent";

type Props = { pull: PullRequest };

function Controls({ pull, unsent }: Props & { unsent: number }) {
  const may = reaches(useProject().role, "maintainer") && !hasEnded(pull);
  const isWaivable = pull.status === "blocked" || pull.evidence.verdict === "failed";
  return (
    <>
      {pull.url && isWebLink(pull.url) && (
        <a className="button" href={pull.url} target="_blank" rel="noreferrer">
          <ExternalLink /> On the forge
        </a>
      )}
      {may && isWaivable && (
        <Waive about={pull.id} run={(reason) => waivePullRequest(pull.id, reason)} />
      )}
      {may && <Merge pull={pull} unsent={unsent} />}
    </>
  );
}

function Lead({ pull }: Props) {
  return (
    <>
      <PullBadge pull={pull} /> <code>{pull.branch}</code> at{" "}
      <code>{shortCommit(pull.commit)}</code>
      {pull.base_branch && (
        <>
          {" "}
          into <code>{pull.base_branch}</code>
        </>
      )}
      {pull.status !== "merged" && whyNotMergeable(pull) && (
        <span className="unmergeable">{whyNotMergeable(pull)}</span>
      )}
    </>
  );
}

function About({ pull }: Props) {
  const fetch = `git fetch ${location.origin}/v1/projects/${pull.project_id}/git ${pull.branch}`;
  return (
    <Card title="Work" actions={<Link to={`/sessions/${pull.session_id}`}>Open its session</Link>}>
      <div>
        {pull.tasks?.map(({ id, title, status }) => (
          <div key={id} className="row check">
            <Link className="grow" to={taskPath(pull, id)}>
              {title}
            </Link>
            <StatusBadge status={status === "merged" ? "done" : status} />
          </div>
        ))}
        {pull.body && (
          <Fold className="check" summary={<span className="grow">Description</span>}>
            <Markdown text={pull.body} />
          </Fold>
        )}
        <Fold className="check" summary={<span className="grow">Get the branch</span>}>
          <Copyable label="the command" text={fetch} />
          <p className="muted small">Git asks for a password: give it an API token.</p>
        </Fold>
      </div>
    </Card>
  );
}

function PullRequestView({ pull }: Props) {
  const unsent = useUnsent(pull.id);
  const [search, setSearch] = useSearchParams();
  const [box, changes] = [useRef<HTMLTextAreaElement>(null), useRef<ChangesHandle>(null)];
  const setSince = (since: string) => setSearch(since ? { since } : {});
  return (
    <Page
      width="wide"
      title={pull.title}
      lead={<Lead pull={pull} />}
      actions={<Controls pull={pull} unsent={unsent.written.length} />}
    >
      <Detail pull={pull} />
      {pull.status === "changes_requested" && <Correction pull={pull} />}
      <div className="review">
        <Card title="Evidence">
          <EvidenceView evidence={pull.evidence}>
            <MissingWork pull={pull} />
          </EvidenceView>
        </Card>
        <About pull={pull} />
      </div>
      <Review
        {...{ pull, unsent, box }}
        showLine={(comment) => changes.current?.showLine(comment)}
        showSince={(commit) => {
          setSince(commit);
          changes.current?.showTop();
        }}
      />
      <Changes
        ref={changes}
        {...{ pull, unsent, setSince }}
        since={search.get("since") ?? ""}
        finish={() => box.current?.focus()}
      />
    </Page>
  );
}

export function PullRequestPage() {
  const query = useQuery(pullRequestQuery(useParams().pullRequestId ?? ""));
  return <Loaded query={query}>{(pull) => <PullRequestView key={pull.id} pull={pull} />}</Loaded>;
}
