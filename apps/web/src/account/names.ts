/** The first release let people share a name. Those who do get the end of their id beside it. */
export function toldApart<T extends { id: string; name: string }>(people: T[]): T[] {
  const counts = new Map<string, number>();
  for (const { name } of people) counts.set(name, (counts.get(name) ?? 0) + 1);
  return people.map((person) =>
    counts.get(person.name) === 1
      ? person
      : { ...person, name: `${person.name} (${person.id.slice(-4)})` },
  );
}
