import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import { useLocation } from "react-router";
import { DraftForm } from "./DraftForm";
import type { Fields } from "./form";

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
  /** What its draft belongs to, such as an action's id. The default is the page. */
  about?: string;
  run: (fields: Fields) => Promise<unknown>;
};

/** Stays open, with the reason, when the api refuses. Only Cancel drops what was typed. */
export function FormDialog({ submit, danger, about, run, children, ...dialog }: FormProps) {
  const { pathname, search } = useLocation();
  return (
    <Dialog {...dialog}>
      <DraftForm
        draft={`${about ?? pathname + search} ${dialog.title}`}
        run={run}
        submit={submit}
        look={danger ? "danger" : "primary"}
        onSuccess={dialog.onClose}
        onCancel={dialog.onClose}
      >
        {children}
      </DraftForm>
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
