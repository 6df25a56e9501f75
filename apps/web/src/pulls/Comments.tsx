import { CornerDownRight } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import { Person } from "../account/Person";
import type { Comment } from "../api/types";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { Time } from "../design/Time";
import { revealed } from "../text/format";
import { Markdown } from "../text/Markdown";
import type { Placed } from "./places";
import type { Unsent, UnsentComments } from "./unsent";

const ANSWERS = {
  working: { tone: "accent", says: "At work" },
  stalled: { tone: "bad", says: "Stalled" },
  answered: { tone: "plain", says: "Answered" },
  dropped: { tone: "warn", says: "Cancelled" },
} as const;

export function placeName({ path, line, side }: Placed): string {
  return `${revealed(path ?? "")}${line ? `:${line}` : ""}${side === "old" ? " (removed)" : ""}`;
}

export function Quote({ of }: { of?: string | null }) {
  return of?.trim() ? <pre className="code">{revealed(of)}</pre> : null;
}

export function Author({ comment, children }: { comment: Comment; children?: ReactNode }) {
  return (
    <div className="row">
      <strong>
        <Person id={comment.author} />
      </strong>
      <Time at={comment.created_at} />
      {children}
    </div>
  );
}

/** An agent's words are its claim. Only the evidence says what holds. */
export function AnswerTo({
  comment: { answer },
  children,
}: {
  comment: Comment;
  children?: ReactNode;
}) {
  if (!answer) return null;
  const { tone, says } = ANSWERS[answer.state];
  return (
    <div className="stack tight answer">
      <div className="row">
        <CornerDownRight className="muted" />
        <strong>{answer.agent}</strong>
        <Badge tone={tone}>{says}</Badge>
        {children}
      </div>
      {answer.text &&
        (answer.state === "answered" ? (
          <Markdown text={answer.text} />
        ) : (
          <p className="verbatim">{answer.text}</p>
        ))}
    </div>
  );
}

export function LineComment({ comment, outdated }: { comment: Comment; outdated: boolean }) {
  return (
    <article className="stack tight comment" aria-label={`Comment on ${placeName(comment)}`}>
      <Author comment={comment}>
        {comment.line && <span className="muted small">on line {comment.line}</span>}
        {outdated && <Badge>Changed since</Badge>}
      </Author>
      {outdated && <Quote of={comment.quote} />}
      <p className="verbatim">{comment.text}</p>
      <AnswerTo comment={comment} />
    </article>
  );
}

type EditorProps = { comment: Unsent; unsent: UnsentComments; isNew: boolean; finish: () => void };

export function LineEditor({ comment, unsent, isNew, finish }: EditorProps) {
  const backToLine = (from: Element) =>
    [...(from.closest("tr")?.previousElementSibling?.querySelectorAll("button") ?? [])]
      .at(comment.side === "old" ? 0 : -1)
      ?.focus();
  const remove = (from: Element) => {
    backToLine(from);
    unsent.remove(comment.id);
  };
  const leave = ({ key, currentTarget }: KeyboardEvent) =>
    key === "Escape" && (comment.text.trim() ? backToLine : remove)(currentTarget);
  return (
    <div className="stack tight comment">
      <textarea
        rows={2}
        aria-label={`Your comment on ${placeName(comment)}`}
        // biome-ignore lint/a11y/noAutofocus: the person has just asked for this box.
        autoFocus={isNew}
        value={comment.text}
        onChange={({ target }) => unsent.write(comment.id, target.value)}
        onKeyDown={leave}
      />
      <div className="row end">
        <span className="muted small grow">Not sent yet</span>
        <Button look="quiet" onClick={({ currentTarget }) => remove(currentTarget)}>
          Remove
        </Button>
        <Button onClick={finish}>Finish review…</Button>
      </div>
    </div>
  );
}
