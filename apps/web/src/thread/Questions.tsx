import { use } from "react";
import type { Payloads, Session } from "../api/types";
import { DraftForm } from "../design/DraftForm";
import { FormDraft } from "../design/drafts";
import { Choice, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { sendMessage } from "../session/api";
import type { Row } from "./rows";

type Question = Payloads["agent.questions"]["questions"][number];

/** Where one answer is asked for, an option and one's own words put each other out. */
function Asked({ question, options, multiple, index }: Question & { index: number }) {
  const draft = use(FormDraft);
  const putOut = (name: string) => () => multiple || draft?.edit({ [name]: [] });
  return (
    <fieldset className="stack tight">
      <legend>{question}</legend>
      {options.map((option) => (
        <Choice
          key={option}
          type={multiple ? "checkbox" : "radio"}
          name={`chosen-${index}`}
          value={option}
          label={option}
          onChange={putOut(`own-${index}`)}
        />
      ))}
      <TextField
        name={`own-${index}`}
        label={options.length ? "Something else" : "Your answer"}
        onChange={putOut(`chosen-${index}`)}
      />
    </fieldset>
  );
}

function answersIn(fields: Fields, questions: Question[]): string {
  const answers = questions.map(({ question }, index) => {
    const given = [...fields.all(`chosen-${index}`), ...fields.all(`own-${index}`)];
    return `${question}\n${given.join(", ") || "No answer."}`;
  });
  return answers.join("\n\n");
}

type Props = { row: Extract<Row, { kind: "questions" }>; session: Session };

export function Questions({ row: { key, actor, questions, answered }, session }: Props) {
  const mayAnswer = reaches(useProject().role, "developer") && session.status === "open";
  if (answered || !mayAnswer) {
    return (
      <ul className="asked">
        {questions.map(({ question }) => (
          <li key={question}>{question}</li>
        ))}
      </ul>
    );
  }
  const reply = (fields: Fields) =>
    sendMessage(session.id, {
      agent: actor.id,
      text: answersIn(fields, questions),
      if_busy: "queue",
    });
  return (
    <DraftForm
      className="card stack decision"
      label="Questions"
      draft={`${session.id} questions ${key}`}
      submit="Send answers"
      look="primary"
      run={reply}
    >
      {questions.map((question, index) => (
        <Asked key={index} index={index} {...question} />
      ))}
    </DraftForm>
  );
}
