import type { Session } from "../api/types";
import { Button } from "../design/Button";
import { Ask } from "../design/Dialog";
import { Choice, TextField } from "../design/Field";
import type { Fields } from "../design/form";
import { changeSession } from "./api";

export function BudgetField({ budget }: { budget?: number | null }) {
  return (
    <TextField
      label="Budget in US dollars"
      name="budget"
      type="number"
      min={0}
      step="any"
      placeholder="No limit of its own"
      defaultValue={budget ?? ""}
    />
  );
}

export const settingsIn = (fields: Fields) => ({
  unattended: fields.has("unattended"),
  budget_usd: fields.number("budget"),
});

export function SessionSettings({ session }: { session: Session }) {
  return (
    <Ask
      title="This session"
      about={session.id}
      submit="Save"
      run={(fields) => changeSession(session.id, settingsIn(fields))}
      trigger={(open) => <Button onClick={open}>Session settings…</Button>}
    >
      <BudgetField budget={session.budget_usd} />
      <Choice
        type="checkbox"
        name="unattended"
        defaultChecked={session.unattended}
        label="Work unattended"
        hint="Crewdock confirms the architecture, accepts handoffs and approves the plan as the opener. Ceilings and ask rules still wait for a person."
      />
    </Ask>
  );
}
