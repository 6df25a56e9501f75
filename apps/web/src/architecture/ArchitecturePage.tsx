import "./architecture.css";
import { useQuery } from "@tanstack/react-query";
import { Network, Pencil, Play } from "lucide-react";
import { useNavigate } from "react-router";
import { Person } from "../account/Person";
import type { Architecture } from "../api/types";
import { Badge } from "../design/Badge";
import { Button } from "../design/Button";
import { CommandButton } from "../design/CommandButton";
import { Ask } from "../design/Dialog";
import { useDraftOf } from "../design/drafts";
import { SelectField, TextField } from "../design/Field";
import { Card, Page } from "../design/Page";
import { Empty, Loaded } from "../design/States";
import { Facts } from "../design/Table";
import { toast } from "../design/Toasts";
import { useProject } from "../projects/api";
import { reaches } from "../projects/roles";
import { openSession } from "../session/api";
import { ArtifactView } from "../thread/ArtifactView";
import { architectureQuery, artifactsQuery, chooseImage, deriveDraft, type Written } from "./api";
import { Diagram } from "./Diagram";
import { type Draft, writtenOf } from "./draft";
import { BLANK, Editor } from "./Editor";

const UNWRITTEN: Written = { modules: [BLANK], network: "none" };

function Sandbox({
  architecture: { modules, network, allowed_hosts, image: decided },
}: {
  architecture: Architecture;
}) {
  const { id, role } = useProject();
  const candidates = [...new Set(modules.flatMap((module) => module.image ?? []))];
  const image = decided && candidates.includes(decided.image) ? decided : null;
  const choose = reaches(role, "maintainer") && candidates.length > 0 && (
    <Ask
      title="Choose the image"
      submit="Choose"
      run={(fields) => chooseImage(id, fields.text("image"), fields.text("rationale"))}
      trigger={(open) => <Button onClick={open}>Choose image…</Button>}
    >
      <SelectField
        label="Image"
        name="image"
        hint="This starts nothing. The container is replaced at its next start."
      >
        {candidates.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </SelectField>
      <TextField label="Why" name="rationale" required />
    </Ask>
  );
  return (
    <Card
      title="Sandbox"
      lead="The project's own container. Each task gets a sandbox from its module's image."
      actions={choose}
    >
      <Facts
        of={{
          Image: image ? (
            <code>{image.image}</code>
          ) : (
            "Not decided. The image with most modules wins."
          ),
          "Decided by": image && <Person id={image.decided_by} />,
          Why: image?.rationale,
          Network: network === "egress" ? "Setup needs it, and a person grants it" : "Not needed",
          Hosts: allowed_hosts?.join(", "),
        }}
      />
    </Card>
  );
}

function Documents() {
  const documents = useQuery(artifactsQuery(useProject().id)).data?.filter(
    ({ content }) => "markdown" in content,
  );
  if (!documents?.length) return null;
  return (
    <Card title="Documents" lead="The newest of each that the agents wrote.">
      <div className="stack tight">
        {documents.map(({ kind, version, content }) => (
          <ArtifactView key={kind} name={kind} content={{ ...content, version }} />
        ))}
      </div>
    </Card>
  );
}

function Unwritten({ edit }: { edit: (start: Written) => void }) {
  const { id, role } = useProject();
  const derive = async () => {
    const { architecture, sources } = await deriveDraft(id);
    toast(
      architecture
        ? `Drafted from ${sources.join(", ")}.`
        : "The repository has no manifest to draft from, so this starts blank.",
    );
    edit(architecture ?? UNWRITTEN);
  };
  const action = reaches(role, "maintainer") && (
    <div className="row">
      <CommandButton look="primary" run={derive}>
        Draft from the repository
      </CommandButton>
      <Button onClick={() => edit(UNWRITTEN)}>Write it myself</Button>
    </div>
  );
  return (
    <Empty icon={Network} title="No architecture yet" action={action}>
      The Architect writes one from your brief. You can also make one here, with no model.
    </Empty>
  );
}

export function ArchitecturePage() {
  const project = useProject();
  const query = useQuery(architectureQuery(project.id));
  const [editing, keep] = useDraftOf<Draft>(`${project.id} architecture edits`);
  const current = query.data;
  const edit = (start: Written) => keep({ written: writtenOf(start), from: current });
  const navigate = useNavigate();
  const check = async (checked: Architecture) => {
    const architecture = writtenOf(checked);
    const { id } = await openSession(project.id, {
      title: "Check",
      check: true,
      unattended: true,
      architecture,
    });
    await navigate(`/projects/${project.id}/sessions/${id}`);
  };
  const actions = current && !editing && reaches(project.role, "maintainer") && (
    <>
      {current.confirmed && (
        <CommandButton
          icon={Play}
          title="Runs setup, checks and tests on the default branch, with no model"
          run={() => check(current)}
        >
          Check
        </CommandButton>
      )}
      <Button icon={Pencil} onClick={() => edit(current)}>
        Edit
      </Button>
    </>
  );
  return (
    <Page
      title="Architecture"
      lead="The modules, how each is set up and tested, and the image that it is routed to."
      actions={actions}
    >
      {editing ? (
        <Editor key={editing.from?.version} draft={editing} keep={keep} inForce={current} />
      ) : (
        <>
          <Loaded query={query}>
            {(architecture) =>
              architecture ? (
                <>
                  <Card
                    title="Modules and routing"
                    actions={
                      <>
                        <Badge>Version {architecture.version}</Badge>
                        <Badge tone={architecture.confirmed ? "good" : "warn"}>
                          {architecture.confirmed ? "Confirmed" : "Not confirmed"}
                        </Badge>
                      </>
                    }
                  >
                    <Diagram architecture={architecture} />
                  </Card>
                  <Sandbox architecture={architecture} />
                </>
              ) : (
                <Unwritten edit={edit} />
              )
            }
          </Loaded>
          <Documents />
        </>
      )}
    </Page>
  );
}
