import { GitMerge } from "lucide-react";
import { useState } from "react";
import type { PullRequest } from "../api/types";
import { carryOut } from "../approvals/api";
import { Button } from "../design/Button";
import { FormDialog } from "../design/Dialog";
import { Notice } from "../design/States";
import { count, shortCommit } from "../text/format";
import { getPullRequest, proposeMerge } from "./api";
import { Summary } from "./Summary";
import { whyNotMergeable } from "./standing";

/** A merge that meets a conflict or a failing gate is carried out too, and merges nothing. */
async function merge(reviewed: PullRequest) {
  await carryOut(await proposeMerge(reviewed));
  const { status, detail } = await getPullRequest(reviewed.id);
  if (status !== "merged") throw new Error(detail ?? "Not merged yet. See the approvals.");
}

export function Merge({ pull, unsent }: { pull: PullRequest; unsent: number }) {
  // A commit that arrives while the dialog is open must not take the reviewed one's place.
  const [reviewed, setReviewed] = useState<PullRequest>();
  return (
    <>
      <Button
        look="primary"
        icon={GitMerge}
        disabled={Boolean(whyNotMergeable(pull))}
        onClick={() => setReviewed(pull)}
      >
        Merge…
      </Button>
      {reviewed && (
        <FormDialog
          title={`Merge into ${reviewed.base_branch}?`}
          submit="Approve and merge"
          run={() => merge(reviewed)}
          onClose={() => setReviewed(undefined)}
        >
          <Summary pull={reviewed} />
          {unsent > 0 && <Notice tone="warn">You have {count(unsent, "unsent comment")}.</Notice>}
          <p>
            Exactly commit <code>{shortCommit(reviewed.commit)}</code> goes into{" "}
            <code>{reviewed.base_branch}</code>, with your approval on the record.
          </p>
        </FormDialog>
      )}
    </>
  );
}
