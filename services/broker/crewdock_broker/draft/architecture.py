"""One module for each manifest. A manifest that cannot be read is passed over."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import count, islice
from typing import TypeVar

import yaml

from crewdock_broker.draft import compiled, images, node, python
from crewdock_broker.draft.images import DevContainer
from crewdock_broker.draft.project import Files, Found
from crewdock_contracts import limits
from crewdock_contracts.architecture import Architecture, RoutedModule
from crewdock_contracts.queries import Draft

T = TypeVar("T")
Reader = Callable[[Files, str], Found | None]

_READERS: dict[str, Reader] = {
    "pyproject.toml": python.read,
    "setup.py": python.read,
    "requirements.txt": python.read,
    "package.json": node.read,
    "go.mod": compiled.read_go,
    "Cargo.toml": compiled.read_rust,
}
_NOT_A_MODULE = re.compile(
    r"(^|/)(\.[^/]*|node_modules|vendor|third[_-]party|site-packages|venv|tests?|testdata"
    r"|(__)?fixtures?(__)?|examples?|samples?|docs?|templates?|dist|build)(/|$)"
)
_DEEPEST = 4


def draft(paths: Iterable[str], read: Callable[[str], bytes]) -> Draft:
    files = Files(filter(str.isprintable, paths), cache(read))
    developed_in = _unless_broken(files, partial(images.of_devcontainer, files)) or DevContainer()
    names: set[str] = set()
    found = (
        _unless_broken(files, partial(_module, files, folder, reader, developed_in, names))
        for folder, reader in _manifests(files)
    )
    modules = list(islice(filter(None, found), limits.MODULES)) or _bare_module(files, developed_in)
    if not modules:
        return Draft(architecture=None, sources=[])
    has_setup = any(module.setup_command for module in modules)
    architecture = Architecture(modules=modules, network="egress" if has_setup else "none")
    return Draft(architecture=architecture, sources=sorted(set(files.used)))


def _manifests(files: Files) -> Iterator[tuple[str, Reader]]:
    places = [posixpath.split(path) for path in files.paths if path.count("/") <= _DEEPEST]
    order = list(_READERS)
    wanted = [(folder, name) for folder, name in places if name in _READERS]
    wanted.sort(key=lambda place: (place[0], order.index(place[1])))
    yield from dict.fromkeys(
        (folder, _READERS[name])
        for folder, name in wanted
        # In a Python package, setup.py is only a module with that name.
        if not _NOT_A_MODULE.search(folder)
        and not (name == "setup.py" and f"{folder}/__init__.py" in files.paths)
    )


def _module(
    files: Files, folder: str, reader: Reader, developed_in: DevContainer, names: set[str]
) -> RoutedModule | None:
    found = reader(files, folder)
    if found is None:
        return None
    built_in = [
        image
        for where in dict.fromkeys((folder, ""))
        for image in _unless_broken(files, partial(images.of_dockerfile, files, where)) or []
    ]
    named = (*developed_in.images, *built_in)
    fitting = [image for image in named if images.has_toolchain_of(image, found.image)]
    chosen = developed_in.images if developed_in.is_complete else ()
    return RoutedModule(
        name=_unique(posixpath.basename(folder) or found.name or "app", names),
        stack=found.language,
        responsibility=found.description or f"The {found.language} code in {folder or 'the root'}.",
        path=folder or None,
        setup_command=found.setup,
        test_command=found.test,
        image=(*chosen, *fitting, found.image)[0],
    )


def _bare_module(files: Files, developed_in: DevContainer) -> list[RoutedModule]:
    """With no manifest that we know, an image is still somewhere to start."""
    found = (
        developed_in.images or _unless_broken(files, partial(images.of_dockerfile, files, "")) or []
    )
    return [
        RoutedModule(name="app", stack=image, responsibility="The whole repository.", image=image)
        for image in found[:1]
    ]


def _unless_broken(files: Files, read: Callable[[], T]) -> T | None:
    used = len(files.used)
    try:
        return read()
    except (ValueError, RecursionError, yaml.YAMLError):
        del files.used[used:]
        return None


def _unique(name: str, taken: set[str]) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", name.lower()[:50])) or "app"
    options = (f"{slug}-{number}" if number > 1 else slug for number in count(1))
    chosen = next(option for option in options if option not in taken and option != "lead")
    taken.add(chosen)
    return chosen
