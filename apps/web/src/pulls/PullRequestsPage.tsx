import { useQuery } from "@tanstack/react-query";
import { GitPullRequest } from "lucide-react";
import { Link } from "react-router";
import { Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { Time } from "../design/Time";
import { useProject } from "../projects/api";
import { pullRequestsQuery } from "./api";
import { PullBadge, Summary } from "./Summary";

export function PullRequestsPage() {
  return (
    <Page
      title="Pull requests"
      lead="Finished work, with the evidence that the server gathered itself."
    >
      <Loaded query={useQuery(pullRequestsQuery(useProject().id))}>
        {(pulls) =>
          pulls.length ? (
            <div className="stack tight">
              {pulls.toReversed().map((pull) => (
                <Link key={pull.id} className="card stack tight" to={pull.id}>
                  <div className="row">
                    <h2 className="grow">{pull.title}</h2>
                    <PullBadge pull={pull} />
                  </div>
                  <Summary pull={pull} />
                  <div className="row">
                    <code className="muted grow">
                      {pull.branch}
                      {pull.base_branch && ` → ${pull.base_branch}`}
                    </code>
                    <Time at={pull.created_at} />
                  </div>
                </Link>
              ))}
            </div>
          ) : (
            <Empty icon={GitPullRequest} title="No pull requests yet">
              One opens when every task of a session has passed its gates.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
