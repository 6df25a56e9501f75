import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useCommand } from "../api/cache";
import type { Clash } from "../api/merging";
import type { Architecture } from "../api/types";
import { Button } from "../design/Button";
import { Choice, TextArea, TextField } from "../design/Field";
import { submitting } from "../design/form";
import { Overtaken } from "../design/Overtaken";
import { Failure, Notice } from "../design/States";
import { Facts } from "../design/Table";
import { useProject } from "../projects/api";
import { type WrittenModule as Module, saveArchitecture, type Written } from "./api";
import { type Draft, mergedWith } from "./draft";
import { Surroundings, Words } from "./Surroundings";

export const BLANK = {
  name: "",
  stack: "",
  responsibility: "",
  path: null,
  setup_command: null,
  test_command: null,
  test_report: null,
  image: null,
};

type ModuleProps = {
  module: Module;
  number: number;
  change: (module: Module) => void;
  remove?: () => void;
};

function ModuleFields({ module, number, change, remove }: ModuleProps) {
  const bind = (field: keyof typeof BLANK) => ({
    value: module[field] ?? "",
    onChange: ({ target }: { target: { value: string } }) =>
      change({ ...module, [field]: target.value || BLANK[field] }),
  });
  return (
    <fieldset className="card stack" aria-label={`Module ${number}`}>
      <div className="columns">
        <TextField label="Name" required placeholder="api" {...bind("name")} />
        <TextField label="Stack" placeholder="Python, FastAPI" {...bind("stack")} />
        <TextField label="Path" className="mono" {...bind("path")} />
        <TextField
          label="Image"
          className="mono"
          placeholder="python:3.12-slim"
          {...bind("image")}
        />
      </div>
      <TextField label="Responsibility" {...bind("responsibility")} />
      <div className="columns">
        <TextArea
          label="Setup command"
          rows={2}
          className="mono"
          hint="Runs at the repository's root, not as root."
          {...bind("setup_command")}
        />
        <TextArea
          label="Test command"
          rows={2}
          className="mono"
          hint="Without one, work is reported as untested."
          {...bind("test_command")}
        />
        <TextField
          label="Test report"
          className="mono"
          placeholder="report.xml"
          hint="The JUnit XML that the tests write. With it, they are compared one by one."
          {...bind("test_report")}
        />
      </div>
      <Surroundings value={module} change={change} />
      {remove && (
        <div>
          <Button look="quiet" icon={Trash2} onClick={remove}>
            Remove module
          </Button>
        </div>
      )}
    </fieldset>
  );
}

function Clashes({ of }: { of: Clash[] }) {
  const theirs = of.map(({ place, theirs }) => [
    place,
    <code key={place}>{JSON.stringify(theirs) ?? "Removed"}</code>,
  ]);
  return (
    <Notice tone="warn">
      You both changed these. The draft has yours, and theirs was:
      <Facts of={Object.fromEntries(theirs)} />
    </Notice>
  );
}

type Props = { draft: Draft; keep: (draft?: Draft) => void; inForce?: Architecture | null };

export function Editor({ draft, keep, inForce }: Props) {
  const project = useProject();
  const { written, from, clashes = [] } = draft;
  const { modules, network, allowed_hosts } = written;
  const edit = (written: Written) => keep({ ...draft, written });
  const setModules = (modules: Module[]) => edit({ ...written, modules });
  const onDone = () => keep(undefined);
  const [removals, countRemoval] = useState(0);
  const remove = (index: number) => {
    countRemoval(removals + 1);
    setModules(modules.toSpliced(index, 1));
  };
  const saving = useCommand(() => saveArchitecture(project.id, written, from?.version ?? 0), {
    onSuccess: onDone,
  });
  const newer = inForce && inForce.version !== from?.version && !saving.isPending && inForce;
  return (
    <form className="stack" onSubmit={submitting(saving.mutate)}>
      {modules.map((module, index) => (
        <ModuleFields
          key={`${removals}-${index}`}
          module={module}
          number={index + 1}
          change={(changed) => setModules(modules.with(index, changed))}
          remove={modules.length > 1 ? () => remove(index) : undefined}
        />
      ))}
      <div>
        <Button icon={Plus} onClick={() => setModules([...modules, BLANK])}>
          Add module
        </Button>
      </div>
      <Words
        label="Allowed hosts"
        hint="The hosts that setup downloads from. A maintainer is asked to grant them."
        value={allowed_hosts}
        change={(allowed_hosts) => edit({ ...written, allowed_hosts })}
      />
      <Choice
        type="checkbox"
        label="Setup needs the network"
        hint="All of it, with the host and its LAN. A maintainer is asked to grant it."
        checked={network === "egress"}
        onChange={({ target }) => edit({ ...written, network: target.checked ? "egress" : "none" })}
      />
      {newer && <Overtaken version={newer.version} merge={() => keep(mergedWith(draft, newer))} />}
      {clashes.length > 0 && <Clashes of={clashes} />}
      <Failure error={saving.error} />
      <div className="row end">
        <p className="muted small grow">Saving counts as confirming these commands.</p>
        <Button onClick={onDone}>Cancel</Button>
        <Button type="submit" look="primary" busy={saving.isPending}>
          Save architecture
        </Button>
      </div>
    </form>
  );
}
