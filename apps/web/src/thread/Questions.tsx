import { useCommand } from "../api/cache";
import type { Session } from "../api/types";
import { Button } from "../design/Button";
import { Choice } from "../design/Field";
import { type Fields, submitting } from "../design/form";
import { Failure } from "../design/States";
import { sendMessage } from "../session/api";
import type { Row } from "./rows";

export function Questions({
  row,
  session,
}: {
  row: Extract<Row, { kind: "questions" }>;
  session: Session;
}) {
  const reply = useCommand((fields: Fields) => {
    const answers = row.questions.map(
      ({ question }, index) =>
        `${question}\n${fields.all(`answer-${index}`).join(", ") || "No answer."}`,
    );
    return sendMessage(session.id, {
      agent: row.actor.id,
      text: answers.join("\n\n"),
      if_busy: "queue",
    });
  });
  if (row.answered || reply.isSuccess || session.status === "closed") {
    return (
      <ul className="asked">
        {row.questions.map(({ question }) => (
          <li key={question}>{question}</li>
        ))}
      </ul>
    );
  }
  return (
    <form
      className="card stack decision"
      aria-label="Questions"
      onSubmit={submitting(reply.mutate)}
    >
      {row.questions.map(({ question, options, multiple }, index) => (
        <fieldset key={question} className="stack tight">
          <legend>{question}</legend>
          {options.map((option) => (
            <Choice
              key={option}
              type={multiple ? "checkbox" : "radio"}
              name={`answer-${index}`}
              value={option}
              label={option}
            />
          ))}
          <input
            name={`answer-${index}`}
            aria-label={`Your own answer: ${question}`}
            placeholder={options.length ? "Something else" : "Your answer"}
            autoComplete="off"
          />
        </fieldset>
      ))}
      <Failure error={reply.error} />
      <div>
        <Button type="submit" look="primary" busy={reply.isPending}>
          Send answers
        </Button>
      </div>
    </form>
  );
}
