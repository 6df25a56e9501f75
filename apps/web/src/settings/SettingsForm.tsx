import type { ReactNode } from "react";
import type { Bodies } from "../api/types";
import { DraftForm } from "../design/DraftForm";
import type { Fields } from "../design/form";
import { Card } from "../design/Page";
import { toast } from "../design/Toasts";
import { changeProject, useProject } from "../projects/api";
import { reaches } from "../projects/roles";

type Props = {
  title: string;
  lead: ReactNode;
  read: (fields: Fields) => Bodies["ProjectSettings"];
  children: ReactNode;
};

export function SettingsForm({ title, lead, read, children }: Props) {
  const { id, role } = useProject();
  const may = reaches(role, "maintainer");
  return (
    <Card title={title} lead={lead}>
      <DraftForm
        draft={`${id} ${title}`}
        submit={may ? "Save" : undefined}
        run={(fields) => changeProject(id, read(fields))}
        onSuccess={() => toast(`${title} saved.`)}
      >
        <fieldset className="stack" disabled={!may}>
          {children}
        </fieldset>
        {!may && <p className="muted small">Changing this takes a maintainer.</p>}
      </DraftForm>
    </Card>
  );
}
