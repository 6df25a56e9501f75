import { useQuery } from "@tanstack/react-query";
import type { Ref } from "react";
import { Link, useNavigate } from "react-router";
import type { Comment, PullRequest } from "../api/types";
import { Button } from "../design/Button";
import { DraftForm } from "../design/DraftForm";
import { TextArea } from "../design/Field";
import type { Fields } from "../design/form";
import { Card } from "../design/Page";
import { Notice } from "../design/States";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { continueSession, sessionQuery } from "../session/api";
import { count } from "../text/format";
import { sendReview } from "./api";
import { AnswerTo, Author, placeName, Quote } from "./Comments";
import { type Placed, reviewsOf } from "./places";
import { hasEnded } from "./standing";
import type { UnsentComments } from "./unsent";

type Said = Placed & Pick<Comment, "id" | "text" | "quote">;
type Props = {
  pull: PullRequest;
  unsent: UnsentComments;
  showLine: (comment: Said) => void;
  showSince: (commit: string) => void;
  box: Ref<HTMLTextAreaElement>;
};

function Remark({ said, showLine }: { said: Said } & Pick<Props, "showLine">) {
  return (
    <div className="stack tight remark grow">
      {said.path && (
        <button type="button" className="place" onClick={() => showLine(said)}>
          <code>{placeName(said)}</code>
        </button>
      )}
      <Quote of={said.quote} />
      <p className="verbatim">{said.text}</p>
    </div>
  );
}

function Sent({ comments, pull, showLine, showSince }: Props & { comments: Comment[] }) {
  const [first] = comments;
  if (!first) return null;
  return (
    <article className="stack tight comment">
      <Author comment={first} />
      {comments.map((said) => (
        <Remark key={said.id} said={said} showLine={showLine} />
      ))}
      <AnswerTo comment={first}>
        {first.commit && first.commit !== pull.commit && (
          <Button look="quiet" onClick={() => showSince(first.commit ?? "")}>
            See what changed since
          </Button>
        )}
      </AnswerTo>
    </article>
  );
}

function UnsentList({ unsent, showLine }: Props) {
  if (!unsent.written.length) return null;
  return (
    <div className="stack tight comment">
      <h3>{count(unsent.written.length, "comment")} not sent yet</h3>
      {unsent.written.map((said) => (
        <div key={said.id} className="row bottom">
          <Remark said={said} showLine={showLine} />
          <Button
            look="quiet"
            aria-label={`Remove the comment on ${placeName(said)}`}
            onClick={() => unsent.remove(said.id)}
          >
            Remove
          </Button>
        </div>
      ))}
    </div>
  );
}

/** A lead comes back only by a handoff, which a comment cannot stand in for. */
function AbsentLead({ sessionId }: { sessionId: string }) {
  const agents = useQuery(sessionQuery(sessionId)).data?.agents;
  if (!agents || agents.some(({ agent }) => agent === "infra")) return null;
  return (
    <Notice tone="warn">
      <p>
        The Infra Lead is not active, so nobody can take a comment. Hand over to it in{" "}
        <Link to={`/sessions/${sessionId}`}>its session</Link> first. What you write here is kept.
      </p>
    </Notice>
  );
}

function ReviewForm({ pull, unsent, box }: Props) {
  const send = async (fields: Fields) => {
    const text = fields.text("text");
    const onLines = unsent.written.map(({ id: _, ...comment }) => comment);
    await sendReview(pull.id, [...(text ? [{ text }] : []), ...onLines]);
    unsent.forget(unsent.all);
  };
  const lines = unsent.written.length;
  return (
    <DraftForm
      className="stack tight"
      draft={`${pull.id} comment`}
      submit="Request changes"
      look={lines ? "primary" : undefined}
      run={send}
    >
      {pull.kind === "infra" && <AbsentLead sessionId={pull.session_id} />}
      <TextArea
        ref={box}
        label="Comment"
        name="text"
        rows={2}
        required={!lines}
        hint={`${lines ? "Optional. It goes with the comments above" : "It goes, with any comments on lines,"} to an agent as one correction. Then the gates run again.`}
      />
    </DraftForm>
  );
}

/** It has the review's draft, so that words which came too late for that are not lost. */
function FollowUp({ pull }: Props) {
  const navigate = useNavigate();
  return (
    <DraftForm
      className="stack tight"
      draft={`${pull.id} comment`}
      submit="Ask for it"
      run={(fields) => continueSession(pull.session_id, fields.text("text"))}
      onSuccess={() => navigate(`/sessions/${pull.session_id}`)}
    >
      <TextArea
        label="Follow-up"
        name="text"
        rows={2}
        required
        hint="The session goes on with this wish, and proposes the result."
      />
    </DraftForm>
  );
}

export function Review(props: Props) {
  const { pull, unsent } = props;
  const Form = hasEnded(pull) ? pull.kind === "code" && FollowUp : ReviewForm;
  const mayWrite = reaches(useProject().role, "developer") && Form;
  if (!mayWrite && !pull.comments.length && !unsent.written.length) return null;
  return (
    <Card title="Review">
      {reviewsOf(pull.comments).map((comments) => (
        <Sent key={comments[0]?.id} comments={comments} {...props} />
      ))}
      <UnsentList {...props} />
      {mayWrite && <Form {...props} />}
    </Card>
  );
}
