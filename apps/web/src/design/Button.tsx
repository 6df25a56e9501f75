import { Button as BaseButton } from "@base-ui/react/button";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, MouseEvent } from "react";

type Props = ComponentProps<"button"> & {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  busy?: boolean;
};

const ignoreSecondClick = (event: MouseEvent) => event.detail > 1 && event.preventDefault();

export function Button({ look, icon: Icon, busy, disabled, children, ...rest }: Props) {
  return (
    <BaseButton
      onClick={rest.type === "submit" ? ignoreSecondClick : undefined}
      {...rest}
      className={`button ${look ?? ""}`}
      disabled={disabled || busy}
      focusableWhenDisabled
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </BaseButton>
  );
}
