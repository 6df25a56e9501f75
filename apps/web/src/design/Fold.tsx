import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

type Props = { summary: ReactNode; open?: boolean; className?: string; children: ReactNode };

/** What is folded away is not rendered, so a long output costs nothing until it is opened. */
export function Fold({ summary, open: initially = false, className = "", children }: Props) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? initially;
  return (
    <details
      className={`fold ${className}`}
      open={open}
      onToggle={(event) => event.currentTarget.open !== open && choose(!open)}
    >
      <summary>
        {summary}
        <ChevronRight className="chevron" />
      </summary>
      {open && <div className="stack tight">{children}</div>}
    </details>
  );
}
