import type { UseQueryOptions } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Schemas } from "../api/types";

export type Diff = Schemas["Diff"];
export type File = Schemas["FileDiff"];
export type Part = { path: string; context_lines: number };
export type DiffQuery = UseQueryOptions<Diff>;

/** The query for a diff, or for one file of it. */
export type DiffSource = (part?: Part) => DiffQuery;

export type Side = "old" | "new";
export type Place = { path: string; side: Side; line: number; quote: string };

/** Something that stands under a line. If that line is not shown, it stands above the file's. */
export type Mark = {
  id: string;
  side: Side;
  line: number | null;
  quote?: string | null;
  node: ReactNode;
};

export type Commenting = { sides: Side[]; at: (place: Place) => void };
export type DiffHandle = { show: (path: string, markId?: string) => void };
