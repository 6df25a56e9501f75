import type { ComponentProps } from "react";
import { useCommand } from "../api/cache";
import { Button } from "./Button";
import { toast } from "./Toasts";

type Props = ComponentProps<typeof Button> & { run: () => Promise<unknown> };

/** One click, one request. A refusal is a toast, which outlives the button if that goes away. */
export function CommandButton({ run, ...button }: Props) {
  const command = useCommand(run, { onError: (error) => toast(error.message, "bad") });
  return <Button {...button} busy={command.isPending} onClick={() => command.mutate(undefined)} />;
}
