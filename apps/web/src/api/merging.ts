/** Two people have changed one document from the same start. These keep the work of both. */

type Fields = Record<string, unknown>;

/** A part that both changed, each in their own way. The merged document has mine. */
export type Clash = { place: string; theirs: unknown };

const same = (a: unknown, b: unknown) => JSON.stringify(a ?? null) === JSON.stringify(b ?? null);

export function mergeLines(start: string[], mine: string[], theirs: string[]): string[] {
  const kept = theirs.filter((line) => mine.includes(line) || !start.includes(line));
  return [...new Set([...kept, ...mine.filter((line) => !start.includes(line))])];
}

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Objects are merged key by key, and anything else as a whole. */
export function mergeValues<T>(start: unknown, mine: T, theirs: T, place = ""): [T, Clash[]] {
  if (same(mine, start)) return [theirs, []];
  if (same(theirs, start) || same(theirs, mine)) return [mine, []];
  if (!isFields(mine) || !isFields(theirs)) return [mine, [{ place, theirs }]];
  const was = isFields(start) ? start : {};
  const parts = Object.keys({ ...theirs, ...mine }).map(
    (key) =>
      [key, ...mergeValues(was[key], mine[key], theirs[key], `${place} ${key}`.trim())] as const,
  );
  const present = parts.filter(([, value]) => value !== undefined);
  return [
    Object.fromEntries(present.map(([key, value]) => [key, value])) as T,
    parts.flatMap(([, , clashes]) => clashes),
  ];
}
