import { expect, test } from "vitest";
import type { Schemas } from "../api/types";
import { problemsOf } from "./api";

test("a warning is shown with the problems, once however many brokers give it", () => {
  const services = [
    { service: "engine", problems: ["No model is set."] },
    { service: "broker", problems: [], warnings: ["The network is open."] },
    { service: "broker", problems: [], warnings: ["The network is open."] },
  ];
  const status = { missing: [], services } as unknown as Schemas["Status"];

  expect(problemsOf(status)).toEqual(["No model is set.", "The network is open."]);
});
