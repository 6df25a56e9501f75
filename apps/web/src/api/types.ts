import type { components } from "./schema";

/**
 * A field with a default is optional in a request. The api writes every field in an answer, but for
 * one that the contracts mark as `added`: that is absent while it has its default.
 */
export type Whole<T> = T extends object ? { [Field in keyof T]-?: Whole<T[Field]> } : T;

export type Bodies = components["schemas"];
export type Schemas = Whole<Bodies>;

export type Action = Schemas["Action"];
export type ActionType = Action["type"];
export type Actor = Schemas["Actor"];
export type Agent = Schemas["Agent"];
export type Architecture = Schemas["ProjectArchitecture"];
export type AutonomyRule = Schemas["AutonomyRule"];
export type Comment = Schemas["Comment"];
export type Container = Schemas["Container"];
export type Event = Schemas["Event"];
export type Evidence = Schemas["Evidence"];
export type GateReport = Schemas["GateReport"];
export type Handoff = Schemas["Handoff"];
export type Module = Architecture["modules"][number];
export type Progress = Schemas["Progress"];
export type Project = Schemas["Project"];
export type PullRequest = Schemas["PullRequest"];
export type Role = User["role"];
export type Session = Schemas["SessionDetail"];
export type SessionSummary = Schemas["Session"];
export type Task = Schemas["Task"];
export type TextDelta = Schemas["TextDelta"];
export type User = Schemas["User"];
export type Verdict = AutonomyRule["mode"];

export type Payloads = Schemas["EventPayloads"];

/** An event whose `type` tells the compiler its payload. */
export type KnownEvent = {
  [Type in keyof Payloads]: Omit<Event, "type" | "payload"> & {
    type: Type;
    payload: Payloads[Type];
  };
}[keyof Payloads];
