import type { ReactNode } from "react";
import { useCommand } from "../api/cache";
import type { Bodies } from "../api/types";
import { Button } from "../design/Button";
import { type Fields, submitting } from "../design/form";
import { Card } from "../design/Page";
import { Failure } from "../design/States";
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
  const saving = useCommand((fields: Fields) => changeProject(id, read(fields)), {
    onSuccess: () => toast(`${title} saved.`),
  });
  return (
    <Card title={title} lead={lead}>
      <form className="stack" onSubmit={submitting(saving.mutate)}>
        <fieldset className="stack" disabled={!may}>
          {children}
        </fieldset>
        <Failure error={saving.error} />
        {may ? (
          <div>
            <Button type="submit" busy={saving.isPending}>
              Save
            </Button>
          </div>
        ) : (
          <p className="muted small">Changing this takes a maintainer.</p>
        )}
      </form>
    </Card>
  );
}
