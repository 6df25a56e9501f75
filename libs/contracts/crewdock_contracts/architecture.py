"""Modules, their candidate images, and the container that they get."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crewdock_contracts import limits
from crewdock_contracts.base import Input, added
from crewdock_contracts.limits import Command, FilePath
from crewdock_contracts.wording import reads_as

ARCHITECTURE_FILE = "crewdock.yaml"

Network = Literal["none", "egress"]

_IMAGE = re.compile(
    r"(?:[A-Za-z0-9.-]+(?::\d+)?/)?[a-z0-9]+(?:(?:[./]|_{1,2}|-+)[a-z0-9]+)*"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?P<digest>@sha256:[0-9a-f]{64})?",
    re.ASCII,
)


def _pinned(image: str) -> str:
    parts = _IMAGE.fullmatch(image)
    if parts is None:
        raise ValueError(f"{image!r} is not an image reference such as python:3.12-slim")
    if not parts["digest"] and parts["tag"] in (None, "latest"):
        raise ValueError(f"{image!r} needs a tag other than latest, or a digest")
    return image


def _slug(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+(?:[-_][a-z0-9]+)*", name):
        raise ValueError(f"{name!r} must be lower-case letters and digits, joined by - or _")
    if name == "lead":
        raise ValueError("a module cannot be named lead, because dev-lead is the Dev Lead")
    return name


def _inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError(f"{path!r} must be relative to the repository's root, and inside it")
    return path


def _passable(value: str) -> str:
    if "\0" in value:
        raise ValueError("a variable cannot hold a NUL character")
    return value


def _each_once(names: Sequence[str], what: str = "module") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"each {what} may appear once; repeated: {', '.join(repeated)}")


Image = Annotated[str, Field(max_length=400), AfterValidator(_pinned)]
ModuleName = Annotated[str, Field(max_length=60), AfterValidator(_slug)]
RepositoryPath = Annotated[FilePath, AfterValidator(_inside_repository)]
VariableName = Annotated[
    str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$"), reads_as("a variable's name, such as DB_URL")
]
Variables = dict[VariableName, Annotated[str, AfterValidator(_passable)]]
Package = Annotated[
    str, Field(pattern=r"^\w[\w.+:=~-]*$"), reads_as("a system package's name, such as libpq-dev")
]
HOST_PATTERN = r"^(\*\.)?([a-z0-9-]+\.)*[a-z][a-z0-9-]*$"
Host = Annotated[
    str,
    Field(pattern=HOST_PATTERN, max_length=253),
    reads_as("a host's name in lower case, such as example.com or *.example.com"),
]


class Resources(Input):
    cpus: float = Field(2, ge=0.01, le=limits.CPUS)
    memory_mib: int = Field(4096, ge=16, le=limits.MEMORY_MIB)
    processes: int = Field(512, ge=16, le=limits.PROCESSES)
    disk_mib: int | None = added(
        None, ge=1, description="For a task's or a gate's checkout, home and temp folder together."
    )

    @property
    def limits_processes(self) -> bool:
        """To fewer than the default, which somebody must have meant."""
        return self.processes < Resources().processes


class Service(Input):
    """A database or a cache that starts fresh beside each of a module's sandboxes."""

    name: ModuleName = Field(description="It answers under this name, and on localhost.")
    image: Image
    env: Variables = {}
    command: Command | None = Field(None, description="Replaces the image's own command.")
    ready: Command | None = Field(None, description="Exits 0 once the service answers.")


class Module(Input):
    name: ModuleName = Field(description="A unique slug, such as api or web-app.")
    stack: str = Field(description="Language and frameworks, as free text.")
    responsibility: str
    path: RepositoryPath | None = Field(None, description="Its folder in the repository.")
    setup_command: Command | None = Field(
        None, description="Installs its dependencies. Runs at the repository's root, not as root."
    )
    test_command: Command | None = Field(
        None, description="Exits 0 when its tests pass. Runs at the repository's root."
    )
    test_report: RepositoryPath | None = added(
        None, description="A glob for the JUnit XML that the test command writes."
    )
    checks: dict[ModuleName, Command] = added({}, description="Lint, types, build: by name.")
    dockerfile: RepositoryPath | None = added(None, description="Built in place of an image.")
    packages: list[Package] = added([], description="System packages to add to the image.")
    env: Variables = added({}, description="Given to every command.")
    secrets: list[VariableName] = added([], description="Names. Only the setup command gets them.")
    services: list[Service] = added([])
    resources: Resources | None = added(None)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        _each_once([service.name for service in self.services], "service")
        if self.test_report and not self.test_command:
            raise ValueError("test_report needs a test_command that writes it")
        if both := sorted(self.env.keys() & self.secrets):
            raise ValueError(f"{', '.join(both)} cannot be in both env and secrets")
        return self


class ModuleMap(Input):
    modules: list[Module] = Field(min_length=1, max_length=limits.MODULES)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        _each_once([module.name for module in self.modules])
        return self


class Route(Input):
    module: ModuleName
    image: Image = Field(description="With a tag other than latest, or a digest.")


class ModuleRouting(Input):
    routes: list[Route] = Field(max_length=limits.MODULES)
    network: Network = Field("none", description="egress if setup has to download anything.")
    allowed_hosts: list[Host] = added([], description="The narrow way: only these hosts.")

    @model_validator(mode="after")
    def _modules_are_unique(self) -> Self:
        _each_once([route.module for route in self.routes])
        return self

    @property
    def candidates(self) -> list[str]:
        return list(dict.fromkeys(route.image for route in self.routes))


class RoutedModule(Module):
    image: Image | None = None


class Architecture(Input):
    """The module map and its routing as one document, the way a person writes them."""

    modules: list[RoutedModule] = Field(min_length=1, max_length=limits.MODULES)
    network: Network = "none"
    allowed_hosts: list[Host] = added([])

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        _each_once([module.name for module in self.modules])
        return self

    def module_map(self) -> ModuleMap:
        return ModuleMap(modules=[Module(**m.model_dump(exclude={"image"})) for m in self.modules])

    def routing(self) -> ModuleRouting:
        routes = [Route(module=m.name, image=m.image) for m in self.modules if m.image]
        return ModuleRouting(routes=routes, network=self.network, allowed_hosts=self.allowed_hosts)


class ImageChoice(Input):
    image: Image
    rationale: str
    resources: Resources = Resources()


class ProjectImage(ImageChoice):
    decided_by: str
