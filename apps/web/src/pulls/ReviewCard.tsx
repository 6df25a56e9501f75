import { GitPullRequest } from "lucide-react";
import { Link } from "react-router";
import type { PullRequest } from "../api/types";
import { Summary } from "./Summary";

export const awaitsReview = ({ status }: PullRequest) => status === "open" || status === "blocked";

/** For a session's thread. */
export function ReviewCard({ pull }: { pull: PullRequest }) {
  const isInfra = pull.kind === "infra";
  const titles = isInfra
    ? { open: "Infra files to review", blocked: "The infra files are blocked" }
    : { open: "Ready for review", blocked: "The pull request is blocked" };
  const title = pull.status === "open" ? titles.open : titles.blocked;
  return (
    <section className="card stack decision" aria-label={title}>
      <div className="row">
        <GitPullRequest />
        <h2>{title}</h2>
        <span className="muted">{pull.title}</span>
      </div>
      <Summary pull={pull} />
      <div>
        <Link
          className={isInfra ? "button" : "button primary"}
          to={`/projects/${pull.project_id}/pulls/${pull.id}`}
        >
          {isInfra ? "Review the infra files" : "Review the pull request"}
        </Link>
      </div>
    </section>
  );
}
