import type { Project } from "../api/types";

export const MODES: Record<Project["mode"], { label: string; hint: string }> = {
  container: { label: "Container", hint: "Crewdock keeps its own copy of the repository." },
  mounted: { label: "Mounted", hint: "A folder on the machine that Crewdock runs on." },
  runner: { label: "Runner", hint: "A folder and Docker on your own machine." },
};
