"""Commands that back an installation up and restore it."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Literal

import typer

from crewdock_cli.errors import CannotContinue
from crewdock_cli.terminal import say

_STREAM = Path("-")


def backup(
    file: Annotated[Path, typer.Argument(help="A new .tar.gz file, or - for standard output.")],
    only: Annotated[
        Literal["record", "broker"] | None,
        typer.Option(help="For a cluster: the database alone, or this host's stopped broker."),
    ] = None,
) -> None:
    """Save the record and the broker's repositories. The services can keep running."""
    from crewdock_cli.backup import back_up
    from crewdock_cli.settings import CliSettings

    with _new_file(file) as opened:
        back_up(CliSettings(), [only] if only else ["record", "broker"], opened)
    say("The backup is complete.", stderr=True)


def restore(
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="A backup, or - for standard input.")
    ],
) -> None:
    """Restore a backup into an empty installation, before any service has started."""
    from crewdock_cli import backup
    from crewdock_cli.settings import CliSettings

    settings = CliSettings()
    restored = backup.restore(settings, file)
    if restored.broker_id:
        say(f"Restored the files of {restored.broker_id}.")
    if restored.former_installation:
        say("Restored the record. Start the services, then each project's container.")
        say("A backup holds no settings: the api needs CREWDOCK_OWNER_TOKEN, old or new.")
        label = f"dev.crewdock.installation={restored.former_installation}"
        say(f"The original's containers are left alone: docker ps --all --filter label={label}")


@contextlib.contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it has its name only once it is whole."""
    if path == _STREAM:
        if sys.stdout.isatty():
            raise CannotContinue("A backup is not text. Redirect the output to a file.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if os.path.lexists(path):
        raise CannotContinue(f"{path} exists already. Give the backup another name.")
    if not path.parent.is_dir():
        raise CannotContinue(f"{path.parent} is not a folder.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        draft.rename(path)
