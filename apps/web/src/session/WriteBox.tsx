import { ArrowUp } from "lucide-react";
import { useCommand } from "../api/cache";
import { Button } from "../design/Button";
import { useDraft } from "../design/drafts";
import { isSending, submitting } from "../design/form";
import { Failure } from "../design/States";

type Props = {
  label: string;
  /** The id under which its text is kept until it has been sent. */
  draftOf: string;
  placeholder: string;
  send: (text: string) => Promise<unknown>;
};

export function WriteBox({ label, draftOf, placeholder, send }: Props) {
  const draft = useDraft(draftOf);
  const sending = useCommand((text: string) => send(text).then(() => draft.forget(text)));
  const submit = () => draft.text.trim() && !sending.isPending && sending.mutate(draft.text);
  const write = (text: string) => {
    if (sending.isError) sending.reset();
    draft.write(text);
  };
  return (
    <div className="stack tight grow write-box">
      <Failure error={sending.error} />
      <form className="composer row bottom" onSubmit={submitting(submit)}>
        <textarea
          className="grow"
          aria-label={label}
          rows={1}
          placeholder={placeholder}
          value={draft.text}
          onChange={({ target }) => write(target.value)}
          onKeyDown={(event) => isSending(event) && submit()}
        />
        <Button
          type="submit"
          look="primary"
          icon={ArrowUp}
          busy={sending.isPending}
          disabled={!draft.text.trim()}
        >
          Send
        </Button>
      </form>
    </div>
  );
}
