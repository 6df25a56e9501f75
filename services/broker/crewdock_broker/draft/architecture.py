"""One module for each manifest. A manifest that cannot be read is passed over, with a note."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice

from crewdock_broker.draft import compose, go, images, java, node, python, rust, settings, workflows
from crewdock_broker.draft.images import DevContainer
from crewdock_broker.draft.project import Files, Found
from crewdock_broker.draft.services import Surroundings
from crewdock_contracts import limits
from crewdock_contracts.architecture import Architecture, RoutedModule
from crewdock_contracts.queries import Draft

Reader = Callable[[Files, str], Found | None]

_READERS: dict[str, Reader] = {
    **dict.fromkeys(("pyproject.toml", "setup.py", "Pipfile", "requirements.txt"), python.read),
    "package.json": node.read,
    "go.mod": go.read,
    "Cargo.toml": rust.read,
    "pom.xml": java.read_maven,
    **dict.fromkeys(java.GRADLE_FILES, java.read_gradle),
}
_NOT_A_MODULE = re.compile(
    r"(^|/)(\.[^/]*|node_modules|vendor|third[_-]party|site-packages|venv|tests?|testdata"
    r"|(__)?fixtures?(__)?|examples?|samples?|docs?|templates?|dist|build)(/|$)"
)
_DEEPEST = 4


def draft(paths: Iterable[str], read: Callable[[str], bytes]) -> Draft:
    files = Files(filter(str.isprintable, paths), read)
    drafter = _Drafter(files)
    found = (
        files.unless_broken(posixpath.join(folder, name), partial(drafter.module, folder, reader))
        for (folder, reader), name in _manifests(files).items()
    )
    modules = list(islice(filter(None, found), limits.MODULES)) or drafter.bare_module()
    notes = list(dict.fromkeys(files.notes))
    if not modules:
        return Draft(architecture=None, sources=[], notes=notes)
    has_setup = any(module.setup_command for module in modules)
    architecture = Architecture(modules=modules, network="egress" if has_setup else "none")
    return Draft(architecture=architecture, sources=sorted(set(files.used)), notes=notes)


def _manifests(files: Files) -> dict[tuple[str, Reader], str]:
    """Each folder with its reader, and the first manifest that called for it."""
    places = [posixpath.split(path) for path in files.paths if path.count("/") <= _DEEPEST]
    order = list(_READERS)
    wanted = [(folder, name) for folder, name in places if name in _READERS]
    wanted.sort(key=lambda place: (place[0], order.index(place[1])))
    manifests: dict[tuple[str, Reader], str] = {}
    for folder, name in wanted:
        # In a Python package, setup.py is only a module with that name.
        is_code = name == "setup.py" and f"{folder}/__init__.py" in files.paths
        if not (is_code or _NOT_A_MODULE.search(folder)):
            manifests.setdefault((folder, _READERS[name]), name)
    return manifests


class _Drafter:
    def __init__(self, files: Files) -> None:
        self._files = files
        described = files.unless_broken("devcontainer.json", partial(images.of_devcontainer, files))
        self._developed_in = described or DevContainer()
        self._steps = workflows.steps_in(files)
        self._names: set[str] = set()

    def module(self, folder: str, reader: Reader) -> RoutedModule | None:
        found = reader(self._files, folder)
        if found is None:
            return None
        around = self._surroundings(folder, found) if found.test else Surroundings()
        return RoutedModule(
            name=_unique(posixpath.basename(folder) or found.name or "app", self._names),
            stack=found.language,
            responsibility=" ".join((found.description or "").split())
            or f"The {found.language} code in {folder or 'the root'}.",
            path=folder or None,
            image=found.image if found.keeps_image else self._image(folder, found),
            env={**around.env, **found.env},
            services=around.services,
            setup_command=found.setup,
            checks=dict(found.checks),
            test_command=found.test,
            test_report=found.report,
        )

    def bare_module(self) -> list[RoutedModule]:
        """With no manifest that we know, an image is still somewhere to start."""
        about = "The whole repository."
        return [
            RoutedModule(name="app", stack=image, responsibility=about, image=image)
            for image in (self._developed_in.images or self._built_in(""))[:1]
        ]

    def _image(self, folder: str, found: Found) -> str:
        developed_in, usual = self._developed_in, workflows.image_for(self._steps, folder, found)
        built_in = [
            image for where in dict.fromkeys((folder, "")) for image in self._built_in(where)
        ]
        named = (*developed_in.images, *built_in)
        fitting = [image for image in named if images.has_toolchain_of(image, usual)]
        chosen = developed_in.images if developed_in.is_complete else ()
        return (*chosen, *fitting, usual)[0]

    def _built_in(self, folder: str) -> list[str]:
        read = partial(images.of_dockerfile, self._files, folder)
        return self._files.unless_broken(posixpath.join(folder, "Dockerfile"), read) or []

    def _surroundings(self, folder: str, found: Found) -> Surroundings:
        """The first file that starts services decides. The variables of those before it hold."""
        env: dict[str, str] = {}
        for path, read in self._sources(folder, found):
            given = self._files.unless_broken(path, read) or Surroundings()
            env = {**given.env, **env}
            if given.services:
                return Surroundings(given.services, self._developers_variables() | env)
        return Surroundings([], self._developers_variables() | env)

    def _sources(
        self, folder: str, found: Found
    ) -> Iterator[tuple[str, Callable[[], Surroundings]]]:
        """CI comes first, because it is known to run the tests."""
        files, developed_in = self._files, self._developed_in
        if step := workflows.step_for(self._steps, folder, found):
            yield step.path, partial(workflows.surroundings, files, step, folder, found.needs)
        places = [(path, developed_in.compose_service) for path in developed_in.compose_files]
        for path, own in (*places, *((path, None) for path in compose.paths_for(files, folder))):
            yield path, partial(compose.surroundings, files, path, folder, found.needs, own)

    def _developers_variables(self) -> dict[str, str]:
        env = self._developed_in.env
        return settings.known(
            self._files, "devcontainer.json", env, lambda text: None if "${" in text else text
        )


def _unique(name: str, taken: set[str]) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", name.lower()[:50])) or "app"
    options = (f"{slug}-{number}" if number > 1 else slug for number in count(1))
    chosen = next(option for option in options if option not in taken and option != "lead")
    taken.add(chosen)
    return chosen
