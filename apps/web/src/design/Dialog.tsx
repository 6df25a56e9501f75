import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import { useCommand } from "../api/cache";
import { Button } from "./Button";
import { type Fields, submitting } from "./form";
import { Failure } from "./States";

type Props = { title: string; wide?: boolean; onClose: () => void; children: ReactNode };

export function Dialog({ title, wide, onClose, children }: Props) {
  return (
    <Base.Root open onOpenChange={onClose}>
      <Base.Portal>
        <Base.Backdrop className="backdrop" />
        <Base.Popup className={`card stack dialog ${wide ? "wide" : ""}`}>
          <div className="row">
            <Base.Title className="grow">{title}</Base.Title>
            <Base.Close className="button quiet" aria-label="Close">
              <X />
            </Base.Close>
          </div>
          {children}
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}

type FormProps = Props & {
  submit: string;
  danger?: boolean;
  run: (fields: Fields) => Promise<unknown>;
};

/** Stays open, with what was typed and the reason, when the api refuses. */
export function FormDialog({ submit, danger, run, children, ...dialog }: FormProps) {
  const command = useCommand(run, { onSuccess: dialog.onClose });
  return (
    <Dialog {...dialog}>
      <form className="stack" onSubmit={submitting(command.mutate)}>
        {children}
        <Failure error={command.error} />
        <div className="row end">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" look={danger ? "danger" : "primary"} busy={command.isPending}>
            {submit}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

type AskProps = Omit<FormProps, "onClose"> & { trigger: (open: () => void) => ReactElement };

export function Ask({ trigger, ...form }: AskProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      {trigger(() => setOpen(true))}
      {open && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}
