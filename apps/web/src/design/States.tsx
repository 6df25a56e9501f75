import type { UseQueryResult } from "@tanstack/react-query";
import {
  CircleAlert,
  CircleCheck,
  Compass,
  Info,
  LoaderCircle,
  type LucideIcon,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { Refusal } from "../api/client";
import { Sentence } from "../text/Sentence";
import { Button } from "./Button";
import type { Tone } from "./tone";

const ICONS = {
  plain: Info,
  accent: Info,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
};

export function Notice({
  tone = "plain",
  role,
  children,
}: {
  tone?: Tone;
  role?: "alert";
  children: ReactNode;
}) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={role}>
      <Icon />
      <div className="stack grow">{children}</div>
    </div>
  );
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => void }) {
  if (!error) return null;
  return (
    <Notice tone="bad" role="alert">
      <p className="verbatim">
        <Sentence text={error.message} />
      </p>
      {retry && (
        <div>
          <Button onClick={() => retry()}>Try again</Button>
        </div>
      )}
    </Notice>
  );
}

export function Loading() {
  return (
    <p className="loading" role="status">
      <LoaderCircle className="spin" /> Loading…
    </p>
  );
}

type EmptyProps = { icon: LucideIcon; title: string; action?: ReactNode; children: ReactNode };

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

/** Keeps showing what it has when a refresh fails, unless that is gone or now private. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}) {
  const isGone = query.error instanceof Refusal && query.error.status === 404;
  if (query.data !== undefined && !isGone) return children(query.data);
  if (!query.error) return <Loading />;
  return (
    <div className="unloaded">
      {query.error instanceof Refusal && query.error.status === 404 ? (
        <Empty icon={Compass} title="Not found">
          The address may be mistyped, or what it names was removed or is not yours to see.
        </Empty>
      ) : (
        <Failure error={query.error} retry={query.refetch} />
      )}
    </div>
  );
}
