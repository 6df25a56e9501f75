"""Builds an image once for its content: the base images, the Dockerfile and what that copies."""

import asyncio
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Container, Mapping
from pathlib import Path
from weakref import WeakValueDictionary

from crewdock_broker.builds import recipe
from crewdock_broker.builds.context import Context, context_of, write_archive
from crewdock_broker.folders import ProjectFolders
from crewdock_broker.network import outside
from crewdock_broker.repository.store import Store, off_the_loop
from crewdock_broker.sandbox.progress import Live
from crewdock_broker.sandbox.protocol import BUILT, Adapter
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import BuildImage, ImageReady, ProjectRef
from crewdock_contracts.grants import BUILD_FAILED, NO_NETWORK
from crewdock_contracts.limits import KIB
from crewdock_runtime.text import CappedOutput

_STEP = re.compile(r"Step (\d+)/(\d+) : (.*)", re.DOTALL)
_NOISE = re.compile(r"^( ---> |Removing intermediate container ).*\n?|\x1b\[[\d;]*m", re.MULTILINE)


def _repository_of(project: ProjectRef) -> str:
    ids = f"{project.installation} {project.project_id}"
    return f"{BUILT}/{hashlib.sha256(ids.encode()).hexdigest()[:16]}"


def _last_asked(folders: ProjectFolders, tag: str) -> Path:
    """Its time is the last build's. No session names the image that packages were added to."""
    return folders.private / f"image-{tag.rpartition(':')[2]}"


def _is_recent(file: Path, within_s: float) -> bool:
    return file.exists() and time.time() - file.stat().st_mtime < within_s


class Builds:
    def __init__(self, adapter: Adapter, environ: Mapping[str, str], limit_s: float) -> None:
        self._adapter, self._builder, self._limit_s = adapter, adapter.builder, limit_s
        self._outside = outside.own_proxy(environ)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def perform(
        self, folders: ProjectFolders, order: BuildImage, live: Live, stop: asyncio.Event
    ) -> ImageReady | None:
        """None only when the order is for a cached image, and there is none."""
        building = asyncio.create_task(self._build(Store(folders), order, live))
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([building, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not building.done():
                raise EffectFailed("The build was stopped.")
            return building.result()
        finally:
            building.cancel()
            stopping.cancel()
            await asyncio.wait([building, stopping])

    async def _build(self, store: Store, order: BuildImage, live: Live) -> ImageReady | None:
        ready = None
        if order.dockerfile and order.commit:
            wanted = (store, order.commit, order.dockerfile, self._builder.ignoring)
            context = await off_the_loop(lambda: context_of(*wanted))
            if not (ready := await self._stage(store, context, order, live, order.dockerfile)):
                return None
        if order.packages:
            base = ready.image if ready else str(order.image)
            context = Context(recipe.with_packages(base, order.packages))
            what = f"{order.dockerfile or base} with {', '.join(order.packages)}"
            ready = await self._stage(store, context, order, live, what)
        return ready

    async def _stage(
        self, store: Store, context: Context, order: BuildImage, live: Live, what: str
    ) -> ImageReady | None:
        if not order.network and (line := next(recipe.downloads(context.dockerfile), None)):
            raise EffectFailed(f"{BUILD_FAILED} {what}: `{line}` may download.\n{NO_NETWORK}")
        named = recipe.base_images(context.dockerfile)
        bases = [await self._adapter.pull(image, live.pulling) for image in named]
        content = json.dumps([bases, context.dockerfile, context.files, order.network])
        digest = hashlib.sha256(content.encode()).hexdigest()[:24]
        tag = f"{_repository_of(store.folders.project)}:{digest}"
        async with self._locks.setdefault(tag, asyncio.Lock()):
            _last_asked(store.folders, tag).touch()
            if not await self._builder.image_id(tag) and not order.cached_only:
                await self._run(store, context, tag, order.network, _Steps(what, live))
            image_id = await self._builder.image_id(tag)
        return ImageReady(image=tag, image_id=image_id) if image_id else None

    async def remove(self, project: ProjectRef) -> None:
        for tag in await self._builder.tags_in(_repository_of(project)):
            await self._builder.remove_image(tag)

    async def prune(self, folders: ProjectFolders, wanted: Container[str], keep_s: float) -> None:
        for tag in await self._builder.tags_in(_repository_of(folders.project)):
            async with self._locks.setdefault(tag, asyncio.Lock()):
                if tag not in wanted and not _is_recent(_last_asked(folders, tag), keep_s):
                    await self._builder.remove_image(tag)
                    _last_asked(folders, tag).unlink(missing_ok=True)

    async def _run(
        self, store: Store, context: Context, tag: str, network: bool, steps: "_Steps"
    ) -> None:
        variables = _only_proxies(self._outside.variables) if network else None
        with tempfile.TemporaryFile() as archive:
            await off_the_loop(lambda: write_archive(store, context, archive))
            telling = asyncio.create_task(steps.keep_telling())
            try:
                async with asyncio.timeout(self._limit_s):
                    cause = await self._builder.build(archive, tag, variables, steps.add)
            except TimeoutError:
                cause = f"It took longer than {self._limit_s:g} s (CREWDOCK_BUILD_SECONDS)."
            finally:
                telling.cancel()
        if cause is not None:
            hints = self._outside.withheld if network else [NO_NETWORK]
            raise EffectFailed(steps.failure(cause, hints))


def _only_proxies(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that Docker gives to each step with no ARG, and leaves out of the image."""
    known = ("http_proxy", "https_proxy", "no_proxy")
    return {name: value for name, value in variables.items() if name.lower() in known}


class _Steps:
    """Follows a build's output, and keeps that of the present step."""

    def __init__(self, what: str, live: Live) -> None:
        self._what, self._live = what, live
        self._step, self._percent = "", 0.0
        self._output = CappedOutput(16 * KIB)

    def add(self, text: str) -> None:
        if step := _STEP.match(text):
            instruction = "RUN the package manager" if recipe.installs(step[3]) else step[3].strip()
            self._step = f"step {step[1]} of {step[2]}, {instruction[:200]}"
            self._percent = round(100 * (int(step[1]) - 1) / int(step[2]), 1)
            self._output = CappedOutput(16 * KIB)
        else:
            self._output.add(chunk := _NOISE.sub("", text).encode(errors="replace"))
            self._live.add_output(chunk)

    async def keep_telling(self) -> None:
        async def tell_steps() -> None:
            while True:
                text = f"Building {self._what}" + (f": {self._step}" if self._step else "")
                await self._live.pulling(text, self._percent)
                await asyncio.sleep(0.5)

        await asyncio.gather(tell_steps(), self._live.stream_output())

    def failure(self, cause: str, hints: list[str]) -> str:
        cause = re.sub(r"(?s)^The command .* returned a non-zero code:", "Exit code", cause)
        if not cause.startswith("Exit code"):
            hints = []
        if re.search(r"BuildKit|[Uu]nknown flag|unknown instruction", cause):
            hints = ["Crewdock uses Docker's classic builder, without BuildKit's syntax."]
        at = f" at {self._step}" if self._step else ""
        lines = [f"{BUILD_FAILED} {self._what}{at}: {cause}", self._output.text().strip(), *hints]
        return "\n".join(filter(None, lines))
