"""The one place that knows which adapter speaks to which forge."""

from collections.abc import Iterator
from contextlib import contextmanager

from crewdock_broker.forge.credentials import credential_of
from crewdock_broker.forge.gitea.adapter import Gitea
from crewdock_broker.forge.github.adapter import GitHub
from crewdock_broker.forge.github.app import Installation
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.protocol import Adapter
from crewdock_broker.forge.transport import new_client
from crewdock_contracts.effects import Forge


@contextmanager
def connect(forge: Forge) -> Iterator[Adapter]:
    credential = credential_of(forge)
    with new_client() as client:
        http = Http(client, forge, credential)
        http.limit.check()
        if forge.kind == "github":
            yield GitHub(http, credential if isinstance(credential, Installation) else None)
        else:
            yield Gitea(http)
