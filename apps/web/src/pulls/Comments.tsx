import { Person } from "../account/Person";
import type { PullRequest } from "../api/types";
import { DraftForm } from "../design/DraftForm";
import { TextArea } from "../design/Field";
import { Card } from "../design/Page";
import { Time } from "../design/Time";
import { addComment } from "./api";

export const COMMENT_HINT =
  "A comment goes back to an agent as a correction, and the gates run again.";

export function Comments({ pull }: { pull: PullRequest }) {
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
        <DraftForm
          className="stack tight"
          draft={`${pull.id} comment`}
          submit="Request changes"
          run={(fields) => addComment(pull.id, { text: fields.text("text") })}
        >
          <TextArea label="Comment" name="text" required hint={COMMENT_HINT} />
        </DraftForm>
      )}
    </Card>
  );
}
