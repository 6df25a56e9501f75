import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";

type Props = { title: string; icon: LucideIcon; children: ReactNode; controls: ReactNode };

export function NeedCard({ title, icon: Icon, children, controls }: Props) {
  const may = reaches(useProject().role, "developer");
  return (
    <section className="card stack decision" aria-label={title}>
      <div className="row need-title">
        <Icon />
        <h2>{title}</h2>
      </div>
      {children}
      {may && <div className="row">{controls}</div>}
    </section>
  );
}
