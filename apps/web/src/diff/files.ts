import type { File } from "./types";

export type Folder = { name: string; entries: (Folder | File)[] };

const LOCK_FILE = /(^|\/)([^/]*\.lock|[^/]*[-.]lock\.(json|ya?ml)|npm-shrinkwrap\.json|go\.sum)$/;
const LINES_DRAWN_AT_ONCE = 600;
const FILE_LINES = 10;

export const isLockFile = ({ path }: File) => LOCK_FILE.test(path);

/** Each file decides for itself, so a long one folds no other. */
export const startsFolded = (file: File) => isLockFile(file) || file.status === "deleted";

export const sizeOf = (file: File) => file.additions + file.deletions + FILE_LINES;

/** The files that are drawn before anyone scrolls to them, where the browser's search finds them. */
export function drawnAtOnce(files: File[]): Set<File> {
  let room = LINES_DRAWN_AT_ONCE;
  const fits = (file: File) => {
    room -= sizeOf(file);
    return room >= 0;
  };
  return new Set(files.filter((file) => !startsFolded(file)).filter(fits));
}

/** A folder that holds nothing but a folder shares its row. */
function joined({ name, entries }: Folder): Folder {
  const [only, ...others] = entries;
  if (only && "entries" in only && !others.length)
    return joined({ name: `${name}/${only.name}`, entries: only.entries });
  return { name, entries: entries.map(compacted) };
}

const compacted = (entry: Folder | File) => ("entries" in entry ? joined(entry) : entry);

function folderIn({ entries }: Folder, name: string): Folder {
  const found = entries.findLast(
    (entry): entry is Folder => "name" in entry && entry.name === name,
  );
  const folder = found ?? { name, entries: [] };
  if (!found) entries.push(folder);
  return folder;
}

/** In the order of the diff. */
export function treeOf(files: File[]): Folder["entries"] {
  const root: Folder = { name: "", entries: [] };
  for (const file of files)
    file.path.split("/").slice(0, -1).reduce(folderIn, root).entries.push(file);
  return root.entries.map(compacted);
}
