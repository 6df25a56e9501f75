import { GitMerge } from "lucide-react";
import { useState } from "react";
import type { PullRequest } from "../api/types";
import { approve, outcomeOf } from "../approvals/api";
import { Button } from "../design/Button";
import { FormDialog } from "../design/Dialog";
import { shortCommit } from "../text/format";
import { proposeMerge } from "./api";

/** The person who confirms is the person that a protected branch asks for. */
async function merge(pull: PullRequest) {
  const action = await proposeMerge(pull);
  if (action.status === "pending") await approve(action.id);
  await outcomeOf(action.id);
}

export function Merge({ pull }: { pull: PullRequest }) {
  // A commit that arrives while the dialog is open must not take the reviewed one's place.
  const [reviewed, setReviewed] = useState<PullRequest>();
  return (
    <>
      <Button
        look="primary"
        icon={GitMerge}
        disabled={pull.status !== "open"}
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
          <p>
            Exactly commit <code>{shortCommit(reviewed.commit)}</code> goes into{" "}
            <code>{reviewed.base_branch}</code>, with your approval on the record.
          </p>
        </FormDialog>
      )}
    </>
  );
}
