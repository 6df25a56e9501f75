import { type ReactNode, useState } from "react";
import { useCommand } from "../api/cache";
import { parsed } from "../api/stored";
import { Button } from "./Button";
import { type Edits, FormDraft, savedDraft, useDraftOf } from "./drafts";
import { type Fields, submitting } from "./form";
import { Failure } from "./States";

type Props<Result> = {
  /** Under which name its fields are kept. It must tell this form from every other. */
  draft: string;
  run: (fields: Fields) => Promise<Result>;
  onSuccess?: (result: Result) => void;
  /** The button's words. Without them there is no button. */
  submit?: string;
  look?: "primary" | "danger";
  /** Adds a Cancel button, which also drops the draft. */
  onCancel?: () => void;
  label?: string;
  className?: string;
  children: ReactNode;
};

/** Keeps what is typed in its named fields until the api has taken it, and sends it once. */
export function DraftForm<Result>(props: Props<Result>) {
  const { draft, run, onSuccess, submit, look, onCancel, label, className = "stack" } = props;
  const [edits, keep] = useDraftOf<Edits>(draft);
  const edit = (more: Edits) => keep({ ...parsed<Edits>(savedDraft(draft)), ...more });
  const [wasKept, setKept] = useState(edits !== undefined);
  const discard = () => {
    keep(undefined);
    setKept(false);
  };
  const command = useCommand(({ fields }: { fields: Fields; sent: string }) => run(fields), {
    onSuccess: (result, { sent }) => {
      if (savedDraft(draft) === sent) discard();
      onSuccess?.(result);
    },
  });
  const cancel = () => {
    discard();
    onCancel?.();
  };
  const send = (fields: Fields) =>
    command.isPending || command.mutate({ fields, sent: savedDraft(draft) });
  return (
    <form
      className={className}
      aria-label={label}
      onSubmit={submitting(send)}
      onChange={() => command.isError && command.reset()}
    >
      <FormDraft value={{ edits: edits ?? {}, edit }}>{props.children}</FormDraft>
      <Failure error={command.error} />
      <div className="row end">
        {wasKept && edits && (
          <p className="row grow muted small">
            Your unsent draft.
            <Button look="quiet" onClick={discard}>
              Discard
            </Button>
          </p>
        )}
        {onCancel && <Button onClick={cancel}>Cancel</Button>}
        {submit && (
          <Button type="submit" look={look} busy={command.isPending}>
            {submit}
          </Button>
        )}
      </div>
    </form>
  );
}
