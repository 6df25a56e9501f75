import { type ComponentProps, type ReactNode, useId } from "react";
import { useDraftedChoice, useDraftedText } from "./drafts";

type Labelled = { label: string; hint?: ReactNode };
type Wiring = { id: string; "aria-describedby"?: string };

function Field({ label, hint, control }: Labelled & { control: (wiring: Wiring) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

export function TextField({ label, hint, ...rest }: Labelled & ComponentProps<"input">) {
  const props = useDraftedText(rest);
  return (
    <Field
      label={label}
      hint={hint}
      control={(wiring) => <input autoComplete="off" {...wiring} {...props} />}
    />
  );
}

export function TextArea({ label, hint, ...rest }: Labelled & ComponentProps<"textarea">) {
  const props = useDraftedText(rest);
  return (
    <Field
      label={label}
      hint={hint}
      control={(wiring) => <textarea rows={3} {...wiring} {...props} />}
    />
  );
}

export function SelectField({ label, hint, ...rest }: Labelled & ComponentProps<"select">) {
  const props = useDraftedText(rest);
  return (
    <Field label={label} hint={hint} control={(wiring) => <select {...wiring} {...props} />} />
  );
}

export function Choice({ label, hint, ...rest }: Labelled & ComponentProps<"input">) {
  return (
    <label className="choice">
      <input type="radio" {...useDraftedChoice(rest)} />
      <span className="grow">
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}
