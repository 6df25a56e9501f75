import { type Clash, mergeValues } from "../api/merging";
import type { Architecture } from "../api/types";
import type { Written } from "./api";

/** `from` is what was in force when the editing began. */
export type Draft = { written: Written; from?: Architecture | null; clashes?: Clash[] };

export const writtenOf = ({ modules, network, allowed_hosts }: Written): Written => ({
  modules,
  network,
  allowed_hosts,
});

const byName = (written: Written) => ({
  ...writtenOf(written),
  modules: Object.fromEntries(written.modules.map((module) => [module.name, module])),
});

export function mergedWith(draft: Draft, theirs: Architecture): Draft {
  const start = draft.from && byName(draft.from);
  const [merged, clashes] = mergeValues(start, byName(draft.written), byName(theirs));
  return { written: { ...merged, modules: Object.values(merged.modules) }, from: theirs, clashes };
}
