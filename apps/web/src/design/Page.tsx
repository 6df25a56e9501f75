import type { ReactNode } from "react";
import { useTitle } from "../shell/title";

type Props = { title: string; lead?: ReactNode; actions?: ReactNode; children?: ReactNode };

function Heading({ lead, actions, children }: Omit<Props, "title">) {
  return (
    <div className="heading">
      <div>
        {children}
        {lead && <p className="muted">{lead}</p>}
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export function Page({ title, width, children, ...rest }: Props & { width?: "narrow" | "wide" }) {
  useTitle(title);
  return (
    <div className={`page stack ${width ?? ""}`}>
      <Heading {...rest}>
        <h1>{title}</h1>
      </Heading>
      {children}
    </div>
  );
}

export function Card({ title, children, ...rest }: Props) {
  return (
    <section className="card stack" aria-label={title}>
      <Heading {...rest}>
        <h2>{title}</h2>
      </Heading>
      {children}
    </section>
  );
}
