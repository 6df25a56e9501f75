/** Strings that outlive a reload, and that every tab of this browser shares. */

const listeners = new Set<() => void>();
/** What the browser refused to store, because it is full. It lasts as long as the page. */
const overflow = new Map<string, string>();

export function stored(key: string): string {
  return overflow.get(key) ?? localStorage.getItem(key) ?? "";
}

export function store(key: string, text: string) {
  overflow.delete(key);
  try {
    if (text) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  } catch {
    overflow.set(key, text);
  }
  for (const listener of listeners) listener();
}

/** Something that is not JSON counts as absent, so that it cannot break a page for good. */
export function parsed<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function onStore(listener: () => void) {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}
