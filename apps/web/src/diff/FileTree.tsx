import { ChevronRight, FileDiff, FileMinus, FilePlus, FileSymlink } from "lucide-react";
import { memo, useState } from "react";
import { revealed } from "../text/format";
import { type Folder, treeOf } from "./files";
import { stepWithArrows } from "./screen";
import type { File } from "./types";

const LOOKS = {
  added: { Icon: FilePlus, tone: "good" },
  deleted: { Icon: FileMinus, tone: "bad" },
  modified: { Icon: FileDiff, tone: "plain" },
  renamed: { Icon: FileSymlink, tone: "plain" },
};

type Shared = { show: (path: string) => void; tabIndex: number };

function FileEntry({ file: { path, status }, show, tabIndex }: Shared & { file: File }) {
  const { Icon, tone } = LOOKS[status];
  return (
    <button
      type="button"
      data-step
      tabIndex={tabIndex}
      title={revealed(path)}
      onClick={() => show(path)}
    >
      <Icon className="toned" data-tone={tone} />
      <span className="truncate">{revealed(path.split("/").at(-1) ?? "")}</span>
      <span className="unseen">, {status}</span>
    </button>
  );
}

function FolderEntry({ folder, show, tabIndex }: Shared & { folder: Folder }) {
  const [open, setOpen] = useState(true);
  return (
    <>
      <button
        type="button"
        data-step
        tabIndex={tabIndex}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <ChevronRight className="chevron" />
        <span className="truncate">{revealed(folder.name)}</span>
      </button>
      {open && <Entries entries={folder.entries} show={show} tabIndex={-1} />}
    </>
  );
}

function Entries({ entries, show, tabIndex }: Shared & Pick<Folder, "entries">) {
  return (
    <ul>
      {entries.map((entry, at) => {
        const shared = { show, tabIndex: at ? -1 : tabIndex };
        return "entries" in entry ? (
          <li key={`${entry.name}/`}>
            <FolderEntry folder={entry} {...shared} />
          </li>
        ) : (
          <li key={entry.path}>
            <FileEntry file={entry} {...shared} />
          </li>
        );
      })}
    </ul>
  );
}

export const FileTree = memo(function FileTree({
  files,
  show,
}: { files: File[] } & Pick<Shared, "show">) {
  return (
    <nav className="file-tree" aria-label="Changed files" onKeyDown={stepWithArrows}>
      <Entries entries={treeOf(files)} show={show} tabIndex={0} />
    </nav>
  );
});
