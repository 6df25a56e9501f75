"""Where this machine keeps each project's folders."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from crewdock_broker.disk import IN_FOLDER, make_in_folder, make_under, remove_tree, sandbox_user
from crewdock_broker.folders import ProjectFolders
from crewdock_contracts.effects import ProjectRef
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import PAGE_ITEMS


class Storage:
    """A broker's: projects in `container` mode, and in `mounted` mode under the mount root."""

    def __init__(self, directory: Path, mount_root: Path | None = None) -> None:
        self._projects = directory.resolve() / "projects"
        self._mount_root = mount_root

    def admit(self, project: ProjectRef) -> ProjectRef:
        """The project as it is served here."""
        if project.mode == "runner":
            raise Refusal("wrong_mode", "A project in runner mode is served by `crewdock runner`.")
        return project

    def user_folder_of(self, project: ProjectRef) -> Path | None:
        if project.mode == "container":
            return None
        if self._mount_root is None:
            detail = "Mounted projects are off. Set CREWDOCK_MOUNT_ROOT to the folder they lie in."
            raise Refusal("forbidden", detail)
        root = self._mount_root.expanduser().resolve()
        folder = Path(os.path.realpath(root / (project.path or "")))
        if not project.path or not folder.is_relative_to(root):
            raise Refusal("forbidden", f"{project.path} is not under CREWDOCK_MOUNT_ROOT ({root}).")
        # A sandbox can write there, so git must never take it for the user's repository.
        if IN_FOLDER in folder.relative_to(root).parts or folder.is_relative_to(self._projects):
            raise Refusal("forbidden", f"{project.path} lies among Crewdock's own files.")
        if not folder.is_dir():
            raise Refusal("not_found", f"{project.path} is not a folder on the broker's host.")
        return folder

    def folders_of(self, project: ProjectRef) -> ProjectFolders:
        """Makes what is missing, and checks each time that no link redirects the workspace."""
        project = self.admit(project)
        folder, own = self.user_folder_of(project), self._projects / project.project_id
        owner = sandbox_user(folder)
        (own / "private").mkdir(mode=0o700, parents=True, exist_ok=True)
        base = make_in_folder(folder, project.project_id, owner) if folder else own
        workspace = make_under(base, ["workspace"], owner)
        return ProjectFolders(project, workspace, own / "private", folder, *owner)

    def task_checkouts(self) -> dict[str, list[str]]:
        """By project: the tasks of which anything is on the disk. Blocks."""
        found = defaultdict[str, set[str]](set)
        for within in ("sandboxes", "private/checkouts", "workspace"):
            for path in self._projects.glob(f"*/{within}/tsk_*"):
                found[path.relative_to(self._projects).parts[0]].add(path.name.partition(".")[0])
        return {project_id: sorted(names)[:PAGE_ITEMS] for project_id, names in found.items()}

    def private_folders(self) -> Iterator[Path]:
        return self._projects.glob("*/private")

    def remove(self, project: ProjectRef) -> None:
        """Blocks. Of the user's folder, only `.crewdock/<project id>` goes."""
        remove_tree(self._projects / project.project_id)
        try:
            folder = self.user_folder_of(project)
        except Refusal:
            return
        if folder and not (folder / IN_FOLDER).is_symlink():
            remove_tree(folder / IN_FOLDER / project.project_id)
