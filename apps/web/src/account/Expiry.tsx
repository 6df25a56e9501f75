import { Badge } from "../design/Badge";
import { SelectField } from "../design/Field";
import type { Fields } from "../design/form";
import { Time } from "../design/Time";

const HOUR_MS = 3_600_000;

export function ExpiryField() {
  return (
    <SelectField
      label="Expires"
      name="days"
      hint="As late as possible is never, or within 90 days for a person who signs on."
    >
      <option value="">As late as possible</option>
      <option value="1">In a day</option>
      <option value="7">In a week</option>
      <option value="30">In 30 days</option>
      <option value="365">In a year</option>
    </SelectField>
  );
}

/** On the hour, so that a request which is sent again is the same request. */
export function expiryIn(fields: Fields) {
  const days = fields.number("days");
  return days
    ? new Date((Math.ceil(Date.now() / HOUR_MS) + days * 24) * HOUR_MS).toISOString()
    : null;
}

export function Expiry({ at }: { at: string | null }) {
  if (!at) return <span className="muted small">Never</span>;
  return (
    <>
      <Time at={at} /> {new Date(at) <= new Date() && <Badge tone="bad">Expired</Badge>}
    </>
  );
}
