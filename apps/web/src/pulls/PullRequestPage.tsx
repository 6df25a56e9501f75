import { useQuery } from "@tanstack/react-query";
import { ExternalLink } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import { useParams } from "react-router";
import type { PullRequest } from "../api/types";
import { StatusBadge } from "../design/Badge";
import { Copyable } from "../design/Copyable";
import { FormDialog } from "../design/Dialog";
import { TextArea } from "../design/Field";
import { Fold } from "../design/Fold";
import { Card, Page } from "../design/Page";
import { Loaded, Notice } from "../design/States";
import { toneOf } from "../design/tone";
import { DiffView } from "../diff/DiffView";
import type { Commenting, Part, Place } from "../diff/types";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { shortCommit } from "../text/format";
import { isWebLink, Markdown } from "../text/Markdown";
import { addComment, pullDiffQuery, pullRequestQuery, waivePullRequest } from "./api";
import { COMMENT_HINT, Comments } from "./Comments";
import { EvidenceView, Waive } from "./EvidenceView";
import { Merge } from "./Merge";

type Props = { pull: PullRequest };

function Changes({ pull }: Props) {
  const [place, setPlace] = useState<Place>();
  const { id, commit } = pull;
  const source = useCallback((part?: Part) => pullDiffQuery(id, { commit, ...part }), [id, commit]);
  const commenting = useMemo((): Commenting => ({ sides: ["new"], at: setPlace }), []);
  return (
    <section aria-label="Changes">
      <DiffView
        source={source}
        reviewOf={id}
        commenting={pull.status === "merged" ? undefined : commenting}
      />
      {place && (
        <FormDialog
          title={`${place.path}, line ${place.line}`}
          submit="Request changes"
          onClose={() => setPlace(undefined)}
          run={(fields) =>
            addComment(pull.id, { path: place.path, line: place.line, text: fields.text("text") })
          }
        >
          <TextArea label="Comment" name="text" required autoFocus hint={COMMENT_HINT} />
        </FormDialog>
      )}
    </section>
  );
}

function Controls({ pull }: Props) {
  const may = reaches(useProject().role, "maintainer");
  return (
    <>
      {pull.url && isWebLink(pull.url) && (
        <a className="button" href={pull.url} target="_blank" rel="noreferrer">
          <ExternalLink /> On the forge
        </a>
      )}
      {may &&
        pull.status !== "merged" &&
        (pull.status === "blocked" || pull.evidence.verdict === "failed") && (
          <Waive about={pull.id} run={(reason) => waivePullRequest(pull.id, reason)} />
        )}
      {may && pull.status !== "merged" && <Merge pull={pull} />}
    </>
  );
}

function PullRequestView({ pull }: Props) {
  const lead = (
    <>
      <StatusBadge status={pull.status} /> <code>{pull.branch}</code> at{" "}
      <code>{shortCommit(pull.commit)}</code>
      {pull.base_branch && (
        <>
          {" "}
          into <code>{pull.base_branch}</code>
        </>
      )}
    </>
  );
  return (
    <Page width="wide" title={pull.title} lead={lead} actions={<Controls pull={pull} />}>
      {pull.detail && (
        <Notice tone={pull.status === "open" ? "warn" : toneOf(pull.status)}>
          <p className="verbatim">{pull.detail}</p>
        </Notice>
      )}
      <div className="review">
        <div className="stack">
          <Card title="Evidence">
            <EvidenceView evidence={pull.evidence} />
          </Card>
        </div>
        <div className="stack">
          {pull.body && (
            <Fold className="card" summary={<h2 className="grow">Description</h2>}>
              <Markdown text={pull.body} />
            </Fold>
          )}
          <Comments pull={pull} />
          <Card title="Get the branch" lead="Git asks for a password: give it an API token.">
            <Copyable
              label="the command"
              text={`git fetch ${location.origin}/v1/projects/${pull.project_id}/git ${pull.branch}`}
            />
          </Card>
        </div>
      </div>
      <Changes pull={pull} />
    </Page>
  );
}

export function PullRequestPage() {
  const query = useQuery(pullRequestQuery(useParams().pullRequestId ?? ""));
  return <Loaded query={query}>{(pull) => <PullRequestView pull={pull} />}</Loaded>;
}
