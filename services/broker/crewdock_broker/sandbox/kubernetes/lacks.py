"""What sandboxes as pods cannot do, each with the way round it."""

from collections.abc import Callable, Mapping
from typing import IO

from crewdock_broker.sandbox.protocol import Say
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.queries import IMAGE_BUILD, MOUNTED, PROCESS_LIMIT

LACKS = {
    IMAGE_BUILD: (
        "Sandboxes are pods here, and the broker builds no image. Build it elsewhere, push it to a "
        "registry, and name it as the module's `image`, without `dockerfile` or `packages`."
    ),
    MOUNTED: (
        "Sandboxes are pods here, and see no folder of a host. Use `container` mode with the "
        "repository's URL, or `runner` mode on the machine that has the folder."
    ),
    PROCESS_LIMIT: (
        "Sandboxes are pods here, and a pod cannot have its own limit on processes. Leave "
        "`resources.processes` out, and set `podPidsLimit` for the nodes' kubelets."
    ),
}


class NoBuilder:
    """A `Builder` that refuses, for what was configured before the broker could say so."""

    async def image_id(self, image: str) -> str | None:
        raise EffectFailed(LACKS[IMAGE_BUILD])

    def ignoring(self, patterns: list[str]) -> Callable[[str], bool]:
        raise EffectFailed(LACKS[IMAGE_BUILD])

    async def build(
        self, archive: IO[bytes], tag: str, network: Mapping[str, str] | None, say: Say
    ) -> str | None:
        raise EffectFailed(LACKS[IMAGE_BUILD])

    async def tags_in(self, repository: str) -> list[str]:
        return []

    async def remove_image(self, tag: str) -> None:
        """It has built none."""
