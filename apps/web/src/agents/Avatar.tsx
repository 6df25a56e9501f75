import "./agents.css";
import {
  Bot,
  ClipboardList,
  Code,
  Container,
  DraftingCompass,
  Lightbulb,
  ListChecks,
  type LucideIcon,
  PenTool,
  Telescope,
  Workflow,
} from "lucide-react";
import { ANY_DEV, declared } from "./flow";

const LOOKS: Record<string, [LucideIcon, string]> = {
  creative: [Lightbulb, "warn"],
  "product-owner": [ClipboardList, "blue"],
  "ux-designer": [PenTool, "violet"],
  staff: [Telescope, "good"],
  architect: [DraftingCompass, "violet"],
  infra: [Container, "blue"],
  "infra-workflows": [Workflow, "blue"],
  "dev-lead": [ListChecks, "warn"],
  [ANY_DEV]: [Code, "accent"],
};

export function Avatar({ agent }: { agent: string }) {
  const [Icon, hue] = LOOKS[declared(agent)] ?? [Bot, "muted"];
  return (
    <span className="avatar" style={{ color: `var(--${hue})` }}>
      <Icon />
    </span>
  );
}
