import { Choice } from "../design/Field";

export function PrivateChoice({ on }: { on?: boolean }) {
  return (
    <Choice
      type="checkbox"
      name="private"
      defaultChecked={on}
      label="Private"
      hint="Only its members and the installation's owners can see it. You keep your access."
    />
  );
}
