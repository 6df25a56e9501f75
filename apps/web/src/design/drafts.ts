import { type ChangeEvent, createContext, use, useMemo, useSyncExternalStore } from "react";
import { startAfresh } from "../api/once";
import { onStore, parsed, store, stored } from "../api/stored";

const keyOf = (name: string) => `crewdock.draft.${name}`;

export const savedDraft = (name: string) => stored(keyOf(name));
export const saveDraft = (name: string, text: string) => store(keyOf(name), text);

/** Text that outlives a refusal, Escape, another page, a reload and a sign-out. */
export function useDraft(name: string) {
  const text = useSyncExternalStore(onStore, () => savedDraft(name));
  const write = (next: string) => {
    if (!next) startAfresh();
    saveDraft(name, next);
  };
  /** Takes out what was sent, and keeps whatever was typed while it was on its way. */
  const forget = (sent: string) => {
    if (savedDraft(name).startsWith(sent)) write(savedDraft(name).slice(sent.length));
  };
  return { text, write, forget };
}

/** A draft of any JSON value, for a form that keeps its own state. `undefined` ends it. */
export function useDraftOf<T>(name: string) {
  const { text, write } = useDraft(name);
  const value = useMemo(() => parsed<T>(text), [text]);
  return [value, (next?: T) => write(next === undefined ? "" : JSON.stringify(next))] as const;
}

/** The fields that a person has changed. The others go on showing their default. */
export type Edits = Record<string, string[] | undefined>;

export const FormDraft = createContext<{ edits: Edits; edit: (more: Edits) => void } | null>(null);

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;
type Props<Element> = {
  name?: string;
  type?: string;
  value?: unknown;
  defaultValue?: unknown;
  checked?: boolean;
  defaultChecked?: boolean;
  onChange?: (event: ChangeEvent<Element & Control>) => void;
};

/** Binds a named field to its form's draft, unless it has a `value` of its own or is a password. */
export function useDraftedText<Element, P extends Props<Element>>(props: P & Props<Element>): P {
  const draft = use(FormDraft);
  const { name, type, value, defaultValue, onChange } = props;
  if (!draft || !name || value !== undefined || type === "password") return props;
  return {
    ...props,
    defaultValue: undefined,
    value: draft.edits[name]?.[0] ?? defaultValue ?? "",
    onChange: (event: ChangeEvent<Element & Control>) => {
      draft.edit({ [name]: [event.target.value] });
      onChange?.(event);
    },
  };
}

/** The same for a radio button or a checkbox. */
export function useDraftedChoice<P extends Props<HTMLInputElement>>(props: P): P {
  const draft = use(FormDraft);
  const { name, value = "on", checked, defaultChecked = false, onChange } = props;
  if (!draft || !name || checked !== undefined) return props;
  return {
    ...props,
    defaultChecked: undefined,
    checked: draft.edits[name]?.includes(String(value)) ?? defaultChecked,
    onChange: (event: ChangeEvent<HTMLInputElement>) => {
      draft.edit({ [name]: new FormData(event.target.form ?? undefined).getAll(name).map(String) });
      onChange?.(event);
    },
  };
}
