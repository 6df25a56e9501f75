"""Docker's side of a build."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from typing import IO, cast

import httpx
from docker.utils.build import PatternMatcher

from crewdock_broker.sandbox.docker.engine import CALL_SECONDS, Docker, DockerRefused
from crewdock_broker.sandbox.docker.images import Images
from crewdock_broker.sandbox.protocol import DOCKERFILE, Say
from crewdock_contracts import limits


class DockerBuilder:
    def __init__(self, docker: Docker, images: Images) -> None:
        self._docker, self._images = docker, images

    async def image_id(self, image: str) -> str | None:
        return await self._images.id_of(image)

    def ignoring(self, patterns: list[str]) -> Callable[[str], bool]:
        return cast(Callable[[str], bool], PatternMatcher(patterns).matches)

    async def build(
        self, archive: IO[bytes], tag: str, network: Mapping[str, str] | None, say: Say
    ) -> str | None:
        """Docker ends the build when this is cancelled, since the connection closes."""
        try:
            async with self._docker.open(
                "POST",
                "/build",
                params=_options(tag, network),
                content=_chunks(archive),
                headers={"Content-Type": "application/x-tar"},
                timeout=httpx.Timeout(CALL_SECONDS, read=None),
            ) as response:
                async for line in response.aiter_lines():
                    said = json.loads(line or "{}")
                    if "error" in said:
                        return str(said["error"])
                    say(said.get("stream", ""))
        except DockerRefused as refusal:
            return str(refusal)
        return None

    async def tags_in(self, repository: str) -> list[str]:
        images = await self._docker.call(lambda api: api.images(repository))
        tags = (tag for image in images for tag in image["RepoTags"] or ())
        return [tag for tag in tags if tag.startswith(f"{repository}:")]

    async def remove_image(self, tag: str) -> None:
        with contextlib.suppress(DockerRefused):
            await self._docker.request("DELETE", f"/images/{tag}")


def _options(tag: str, network: Mapping[str, str] | None) -> dict[str, str | int]:
    return {
        "t": tag,
        "dockerfile": DOCKERFILE,
        "forcerm": 1,
        "networkmode": "none" if network is None else "default",
        # A step such as `apt-get update` ends well with no network, and leaves a useless layer.
        "nocache": int(network is not None),
        "buildargs": json.dumps(network or {}),
        "memory": limits.MEMORY_MIB * limits.MIB,
        "memswap": limits.MEMORY_MIB * limits.MIB,
    }


async def _chunks(archive: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := archive.read(limits.MIB):
        yield chunk
