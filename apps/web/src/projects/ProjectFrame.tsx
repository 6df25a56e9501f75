import { useQuery } from "@tanstack/react-query";
import { Outlet, useParams } from "react-router";
import { flowQuery } from "../agents/api";
import { FlowContext } from "../agents/flow";
import { Loaded } from "../design/States";
import { projectQuery } from "./api";

export function ProjectFrame() {
  const project = useQuery(projectQuery(useParams().projectId ?? ""));
  const flow = useQuery(flowQuery);
  return (
    <Loaded query={flow}>
      {({ agents }) => (
        <FlowContext value={agents}>
          <Loaded query={project}>{(found) => <Outlet key={found.id} context={found} />}</Loaded>
        </FlowContext>
      )}
    </Loaded>
  );
}
