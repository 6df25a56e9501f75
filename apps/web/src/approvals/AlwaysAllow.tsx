import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { DraftForm } from "../design/DraftForm";
import { Failure, Loading } from "../design/States";
import { Code } from "../text/Code";
import { allowRuleQuery } from "./api";

type Props = { actionId: string; run: () => Promise<unknown> };

function Rule({ actionId, run, close }: Props & { close: () => void }) {
  const { data: rule, error } = useQuery(allowRuleQuery(actionId));
  if (!rule) return error ? <Failure error={error} /> : <Loading />;
  return (
    <DraftForm
      draft={`${actionId} always`}
      submit="Approve and add the rule"
      look="primary"
      run={run}
      onSuccess={close}
      onCancel={close}
    >
      <p>This rule is added to the project's permissions:</p>
      <Code whole text={rule.pattern} />
      <p>
        It covers {rule.covers}, for every agent and session of the project. A maintainer can remove
        it in the settings.
      </p>
    </DraftForm>
  );
}

export function AlwaysAllow(props: Props) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button look="quiet" onClick={() => setOpen(true)}>
        Always allow…
      </Button>
      {open && (
        <Dialog title="Always allow this?" onClose={close}>
          <Rule {...props} close={close} />
        </Dialog>
      )}
    </>
  );
}
