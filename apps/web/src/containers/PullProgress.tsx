import type { Progress } from "../api/types";

export function PullProgress({ pull }: { pull: Progress }) {
  return (
    <div>
      <progress aria-label="Image pull" max={100} value={pull.percent ?? undefined} />
      <p className="muted small verbatim">{pull.text}</p>
    </div>
  );
}
