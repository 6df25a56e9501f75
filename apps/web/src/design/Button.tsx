import { Button as BaseButton } from "@base-ui/react/button";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

type Props = ComponentProps<"button"> & {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  busy?: boolean;
};

export function Button({ look, icon: Icon, busy, disabled, children, ...rest }: Props) {
  return (
    <BaseButton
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
