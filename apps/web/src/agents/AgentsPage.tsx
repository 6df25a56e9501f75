import { useQuery } from "@tanstack/react-query";
import { architectureQuery } from "../architecture/api";
import { Card, Page } from "../design/Page";
import { Loaded } from "../design/States";
import { useProject } from "../projects/api";
import { AgentCard } from "./AgentCard";
import { Avatar } from "./Avatar";
import { autonomyQuery } from "./api";
import { useFlow, withDevAgents } from "./flow";

export function AgentsPage() {
  const project = useProject();
  const agents = withDevAgents(useFlow(), useQuery(architectureQuery(project.id)).data?.modules);
  return (
    <Page
      width="narrow"
      title="Agents"
      lead="In manual, an agent asks before each action. In auto, it goes ahead. Permissions apply either way, and pushing, granting the network or merging into a protected branch always takes a person."
    >
      <Loaded query={useQuery(autonomyQuery(project.id))}>
        {(rules) => (
          <div className="stack">
            {agents
              .filter((agent) => agent.actions.length)
              .map((agent) => (
                <AgentCard
                  key={agent.name}
                  agent={agent}
                  rules={rules.filter((rule) => rule.agent === agent.name)}
                />
              ))}
          </div>
        )}
      </Loaded>
      <Card
        title="Agents that only read and write"
        lead="They propose no actions, so there is nothing to switch."
      >
        <div className="tiles">
          {agents
            .filter((agent) => !agent.actions.length)
            .map((agent) => (
              <div key={agent.name} className="row">
                <Avatar agent={agent.name} />
                <div className="grow">
                  <h3>{agent.title}</h3>
                  <p className="muted small">{agent.produces}</p>
                </div>
              </div>
            ))}
        </div>
      </Card>
    </Page>
  );
}
