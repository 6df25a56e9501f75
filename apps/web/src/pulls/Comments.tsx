import { Person } from "../account/Person";
import { useCommand } from "../api/cache";
import type { PullRequest } from "../api/types";
import { Button } from "../design/Button";
import { TextArea } from "../design/Field";
import { type Fields, submitting } from "../design/form";
import { Card } from "../design/Page";
import { Failure } from "../design/States";
import { Time } from "../design/Time";
import { addComment } from "./api";

export const COMMENT_HINT =
  "A comment goes back to an agent as a correction, and the gates run again.";

export function Comments({ pull }: { pull: PullRequest }) {
  const adding = useCommand(async (fields: Fields) => {
    await addComment(pull.id, { text: fields.text("text") });
    fields.form.reset();
  });
  if (pull.status === "merged" && !pull.comments.length) return null;
  return (
    <Card title="Review">
      {pull.comments.map(({ id, author, path, line, text, created_at }) => (
        <div key={id}>
          <div className="row">
            <strong>
              <Person id={author} />
            </strong>
            {path && (
              <code className="muted">
                {path}
                {line && `:${line}`}
              </code>
            )}
            <Time at={created_at} />
          </div>
          <p className="verbatim">{text}</p>
        </div>
      ))}
      {pull.status !== "merged" && (
        <form className="stack tight" onSubmit={submitting(adding.mutate)}>
          <TextArea label="Comment" name="text" required hint={COMMENT_HINT} />
          <Failure error={adding.error} />
          <div>
            <Button type="submit" busy={adding.isPending}>
              Request changes
            </Button>
          </div>
        </form>
      )}
    </Card>
  );
}
