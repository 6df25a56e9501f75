import type { ComponentProps, MouseEvent } from "react";
import { useCommand } from "../api/cache";
import { Button } from "./Button";
import { toast } from "./Toasts";

type Props = ComponentProps<typeof Button> & { run: () => Promise<unknown> };

/** One click, one request. A refusal is a toast, which outlives the button if that goes away. */
export function CommandButton({ run, ...button }: Props) {
  const command = useCommand(run, { onError: (error) => toast(error.message, "bad") });
  // The second half of a double click could land on the card that took this one's place.
  const once = ({ detail }: MouseEvent) => detail < 2 && command.mutate(undefined);
  return <Button {...button} busy={command.isPending} onClick={once} />;
}
