import { useQuery } from "@tanstack/react-query";
import { Inbox } from "lucide-react";
import { Link } from "react-router";
import { flowQuery } from "../agents/api";
import { FlowContext } from "../agents/flow";
import { Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { useProjectName } from "../projects/names";
import { ApprovalCard } from "./ApprovalCard";
import { inboxQuery } from "./api";

export function InboxPage() {
  const nameOf = useProjectName();
  const agents = useQuery(flowQuery).data?.agents ?? [];
  return (
    <Page width="narrow" title="Approvals" lead="Actions that wait for a person, in every project.">
      <FlowContext value={agents}>
        <Loaded query={useQuery(inboxQuery)}>
          {(actions) =>
            actions.length ? (
              actions.map((action) => (
                <ApprovalCard
                  key={action.id}
                  action={action}
                  where={
                    <>
                      {" "}
                      in{" "}
                      <Link to={`/sessions/${action.session_id}`}>{nameOf(action.project_id)}</Link>
                    </>
                  }
                />
              ))
            ) : (
              <Empty icon={Inbox} title="Nothing waits for you">
                When policy wants a person to decide, the action appears here, and the tab's title
                counts it.
              </Empty>
            )
          }
        </Loaded>
      </FlowContext>
    </Page>
  );
}
