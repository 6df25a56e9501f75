import { LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../text/format";
import { type Tone, toneOf } from "./tone";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function StatusBadge({ status }: { status: string }) {
  const tone = toneOf(status);
  return (
    <Badge tone={tone}>
      {tone === "accent" && <LoaderCircle className="spin" />}
      {sentence(status)}
    </Badge>
  );
}
