"""A backup: one gzipped tar archive, with the record, a broker's files, or both."""

import contextlib
import gzip
import shutil
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from crewdock_api.record import snapshot as record
from crewdock_api.record.migrate import Refused
from crewdock_broker import holds
from crewdock_broker import snapshot as broker
from crewdock_broker.disk import remove_tree
from crewdock_broker.identity import DirectoryInUse, claim
from crewdock_cli.errors import CannotContinue
from crewdock_cli.settings import CliSettings
from crewdock_cli.terminal import warn

_RECORD = "record.jsonl"
_END = "end-of-crewdock-backup"
"""The last member. An archive whose making failed halfway is valid tar, but lacks this."""
_OLDER = "and is of a release that does not wait for a backup"
_APART = "so its files would not be of the same moment as a record that is saved apart"


@dataclass(frozen=True)
class Restored:
    former_installation: str | None
    broker_id: str | None


def back_up(settings: CliSettings, parts: Collection[str], file: IO[bytes]) -> None:
    """The broker begins nothing from before the record is read until a project is copied."""
    directory = settings.home / broker.ROOT
    with (
        gzip.GzipFile("", "wb", compresslevel=4, fileobj=file) as zipped,
        tarfile.open(fileobj=zipped, mode="w|") as archive,
        tempfile.TemporaryFile() as rows,
    ):
        with _held(directory, parts) as release:
            if "record" in parts:
                _dump(settings.database, rows)
            if "broker" in parts:
                broker.pack(directory, archive, warn, release)
        if "record" in parts:
            _add_record(rows, archive)
        archive.addfile(tarfile.TarInfo(_END))


def restore(settings: CliSettings, file: IO[bytes]) -> Restored:
    """Nothing is put in place until the whole archive has been read, and found sound."""
    directory = settings.home / broker.ROOT
    with _staging(settings.home) as staging:
        _unpack(file, staging)
        former = broker_id = None
        if (staging / broker.ROOT).exists():
            broker_id = (staging / broker.ROOT / "id").read_text().strip()
            if directory.exists():
                raise CannotContinue(f"{directory} exists already. Move it away, then restore.")
        if (staging / _RECORD).exists():
            with _database(settings.database), (staging / _RECORD).open("rb") as rows:
                former = record.load(settings.database, rows)
        if broker_id:
            (staging / broker.ROOT).rename(directory)
    return Restored(former, broker_id)


@contextlib.contextmanager
def _held(directory: Path, parts: Collection[str]) -> Iterator[Callable[[str], None]]:
    if "broker" not in parts:
        yield lambda _: None
        return
    if not (directory / "id").exists():
        raise CannotContinue(
            f"No broker has its files in {directory}. Set CREWDOCK_DATA_DIR, or use --only record."
        )
    broker.wait_for_git(directory)
    if "record" in parts and (directory / holds.FILE).exists():
        with holds.holding(directory) as release:
            yield release
        return
    try:
        with claim(directory):
            yield lambda _: None
    except DirectoryInUse:
        why = _OLDER if "record" in parts else _APART
        raise CannotContinue(
            f"A broker is running in {directory}, {why}. Stop it (or `crewdock up`) first. "
            "Containers and sessions are kept."
        ) from None


@contextlib.contextmanager
def _database(url: str) -> Iterator[None]:
    try:
        yield
    except (record.Unsuitable, Refused, OSError, SQLAlchemyError) as error:
        cause = getattr(error, "orig", None) or error
        raise CannotContinue(f"{url} (CREWDOCK_DATABASE_URL): {cause}") from None


def _dump(url: str, rows: IO[bytes]) -> None:
    with _database(url):
        address = make_url(url)
        if address.get_backend_name() == "sqlite":
            # Opening a database that is not there would make it.
            Path(address.database or "").stat()
        record.dump(url, rows)


def _add_record(rows: IO[bytes], archive: tarfile.TarFile) -> None:
    member = tarfile.TarInfo(_RECORD)
    member.size, member.mode, member.mtime = rows.tell(), 0o600, int(time.time())
    rows.seek(0)
    archive.addfile(member, rows)


@contextlib.contextmanager
def _staging(home: Path) -> Iterator[Path]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="restoring-", dir=home))
    try:
        yield folder
    finally:
        remove_tree(folder)


def _unpack(file: IO[bytes], staging: Path) -> None:
    unpacker = broker.Unpacker(staging)
    try:
        with gzip.open(file) as zipped, tarfile.open(fileobj=zipped, mode="r|") as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if member.name in (_RECORD, _END) and content:
                    with (staging / member.name).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                else:
                    unpacker.add(member, content)
            # The checksum is at the very end.
            zipped.read()
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise CannotContinue(
            f"This is not a whole backup ({error}). Nothing was restored."
        ) from None
    except broker.UnsafeMember as member:
        raise CannotContinue(
            f"This is not a backup that Crewdock made: it holds {member}. Nothing was restored."
        ) from None
    if not (staging / _END).exists():
        raise CannotContinue("This is not a whole backup (it ends early). Nothing was restored.")
    unpacker.finish()
