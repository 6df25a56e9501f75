const TITLE_CHARACTERS = 70;

export function titleOf(brief: string): string | null {
  const line = [...(brief.trim().split("\n")[0] ?? "").trim()];
  return (
    line.slice(0, TITLE_CHARACTERS).join("") + (line.length > TITLE_CHARACTERS ? "…" : "") || null
  );
}

export function nameOf({ title, brief }: { title: string | null; brief?: string | null }): string {
  return title ?? titleOf(brief ?? "") ?? "Untitled session";
}
