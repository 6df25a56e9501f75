import { useMemo } from "react";
import { parsed } from "../api/stored";
import { saveDraft, savedDraft, useDraftOf } from "../design/drafts";
import type { Place } from "../diff/types";

/** A comment on a line, which waits in the browser until its review is sent. */
export type Unsent = Place & { id: string; commit: string; text: string };

function editsOf(draft: string) {
  const change = (next: (all: Unsent[]) => Unsent[]) => {
    const all = next(parsed<Unsent[]>(savedDraft(draft)) ?? []);
    saveDraft(draft, all.length ? JSON.stringify(all) : "");
  };
  return {
    add: (comment: Unsent) => change((all) => [...all, comment]),
    write: (id: string, text: string) =>
      change((all) => all.map((one) => (one.id === id ? { ...one, text } : one))),
    remove: (id: string) => change((all) => all.filter((one) => one.id !== id)),
    /** Keeps whatever was typed while the review was on its way. */
    forget: (sent: Unsent[]) =>
      change((all) =>
        all.filter((one) => !sent.some(({ id, text }) => id === one.id && text === one.text)),
      ),
  };
}

export function useUnsent(pullId: string) {
  const draft = `${pullId} lines`;
  const [all = []] = useDraftOf<Unsent[]>(draft);
  const edits = useMemo(() => editsOf(draft), [draft]);
  return { all, written: all.filter(({ text }) => text.trim()), ...edits };
}

export type UnsentComments = ReturnType<typeof useUnsent>;
