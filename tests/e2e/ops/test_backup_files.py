"""What a backup holds, and what a restore refuses. No service runs here."""

import io
import os
import tarfile

import pytest

from crewdock_api.record import snapshot
from crewdock_api.record.migrate import Refused, migrate
from crewdock_broker.identity import claim
from crewdock_cli.backup import back_up, restore
from crewdock_cli.errors import CannotContinue
from crewdock_cli.settings import CliSettings
from tests.e2e.ops.commands import complaint, crewdock, succeeded
from tests.fixtures.stored import put_back, stored_for

WORKSPACE = "broker/projects/prj_1/workspace"
BOTH = ["record", "broker"]


def settings_of(home, url=None):
    return CliSettings(data_dir=home, database_url=url)


@pytest.fixture
async def original(tmp_path):
    settings = settings_of(tmp_path / "original")
    (settings.home / WORKSPACE).mkdir(parents=True)
    (settings.home / "broker/id").write_text("broker-1\n")
    await put_back(stored_for("sqlite")[-1], settings.database)
    return settings


@pytest.fixture
def empty(tmp_path):
    return settings_of(tmp_path / "empty")


def backup_of(settings, parts=BOTH):
    back_up(settings, parts, file := io.BytesIO())
    return file.getvalue()


def rows_of(url):
    """All but the installation's id, which a restore changes."""
    snapshot.dump(url, file := io.BytesIO())
    lines = file.getvalue().splitlines()
    del lines[lines.index(b'{"table": "installation", "columns": ["id"]}') + 1]
    return sorted(lines)


def archive_of(*members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return io.BytesIO(file.getvalue())


def test_every_row_survives_a_trip_through_postgres_and_back(original, empty, postgres_url):
    middle = settings_of(empty.home, postgres_url)

    restore(middle, io.BytesIO(backup_of(original, ["record"])))
    restore(empty, io.BytesIO(backup_of(middle, ["record"])))

    migrate(original.database)
    assert len(rows_of(original.database)) > 100
    assert rows_of(empty.database) == rows_of(original.database)


@pytest.mark.parametrize("folder", ["sandboxes/t/workspace", "sandboxes/t/home", "caches/gates"])
def test_the_links_that_a_tasks_own_sandbox_made_come_back(original, empty, folder):
    link = f"broker/projects/prj_1/{folder}/link"
    (original.home / link).parent.mkdir(parents=True)
    (original.home / link).symlink_to("nowhere")

    restore(empty, io.BytesIO(backup_of(original)))

    assert (empty.home / link).readlink().name == "nowhere"


def test_a_checkouts_files_are_kept_whatever_they_are_called(original, empty):
    namesake = f"{WORKSPACE}/task/broker/journal.db"
    (original.home / namesake).parent.mkdir(parents=True)
    (original.home / namesake).write_text("the project's")

    restore(empty, io.BytesIO(backup_of(original)))

    assert (empty.home / namesake).read_text() == "the project's"


def test_a_running_broker_that_would_not_wait_is_refused(original):
    with claim(original.home / "broker"), pytest.raises(CannotContinue, match="does not wait"):
        backup_of(original)


def test_links_stay_links_and_odd_files_come_back_as_they_were(original, empty, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private").write_text("not the project's")
    workspace, odd_name = original.home / WORKSPACE, os.fsdecode(b"caf\xe9 \n" + b"x" * 200)
    (workspace / "folder-link").symlink_to(tmp_path / "outside")
    (workspace / "file-link").symlink_to(tmp_path / "outside/private")
    (workspace / "read-only").mkdir()
    (workspace / "read-only" / odd_name).write_bytes(bytes(range(256)) * 999)
    (workspace / "read-only" / odd_name).chmod(0o4755)
    (workspace / "read-only").chmod(0o555)
    os.mkfifo(workspace / "pipe")

    backup = backup_of(original)
    restore(empty, io.BytesIO(backup))

    restored = empty.home / WORKSPACE
    with tarfile.open(fileobj=io.BytesIO(backup)) as archive:
        assert not [name for name in archive.getnames() if name.endswith("private")]
    assert {path.name for path in restored.iterdir()} == {"folder-link", "file-link", "read-only"}
    assert (restored / "file-link").readlink() == tmp_path / "outside/private"
    assert (restored / "read-only" / odd_name).read_bytes() == bytes(range(256)) * 999
    assert (restored / "read-only" / odd_name).stat().st_mode & 0o7777 == 0o755
    assert (restored / "read-only").stat().st_mode & 0o777 == 0o555
    assert (tmp_path / "outside/private").stat().st_uid == os.getuid()


def test_folders_nested_too_deep_are_named_and_do_not_stop_the_backup(original, empty, capsys):
    (original.home / WORKSPACE).joinpath(*"d" * 120).mkdir(parents=True)

    restore(empty, io.BytesIO(backup_of(original)))

    assert "Left out" in capsys.readouterr().err
    assert (empty.home / WORKSPACE / "d").is_dir()


@pytest.mark.parametrize("way", ["dots", "absolute", "through a link", "onto a link", "hard link"])
def test_no_member_of_an_archive_lands_outside_the_data_directory(empty, tmp_path, way):
    outside = tmp_path / "outside"
    outside.mkdir()
    link, file = f"{WORKSPACE}/link", tarfile.REGTYPE
    folders = [("/".join(WORKSPACE.split("/")[:n]), tarfile.DIRTYPE, "") for n in range(1, 5)]
    members = {
        "dots": [("broker/../../../outside/new", file, "")],
        "absolute": [(f"{outside}/new", file, "")],
        "through a link": [(link, tarfile.SYMTYPE, str(outside)), (f"{link}/new", file, "")],
        "onto a link": [(link, tarfile.SYMTYPE, f"{outside}/new"), (link, file, "")],
        "hard link": [(link, tarfile.LNKTYPE, f"{outside}/new")],
    }[way]

    with pytest.raises(CannotContinue, match="not a backup that Crewdock made"):
        restore(empty, archive_of(*folders, *members))

    assert [*outside.iterdir(), *empty.home.iterdir()] == []


@pytest.mark.parametrize("damage", ["cut in half", "last bytes", "a changed byte", "text", "empty"])
def test_a_damaged_backup_is_refused_and_nothing_is_restored(original, empty, damage):
    whole = backup_of(original)
    middle = len(whole) // 2
    damaged = {
        "cut in half": whole[:middle],
        "last bytes": whole[:-3],
        "a changed byte": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        "text": b"hello\n",
        "empty": b"",
    }[damage]

    with pytest.raises(CannotContinue, match="Nothing was restored"):
        restore(empty, io.BytesIO(damaged))

    assert list(empty.home.iterdir()) == []


def test_the_output_of_a_backup_that_failed_does_not_pass_for_one(original, empty):
    (original.home / "broker/moved").symlink_to(empty.home)

    with pytest.raises(OSError, match="follows no link"):
        back_up(original, BOTH, file := io.BytesIO())

    with pytest.raises(CannotContinue, match="not a whole backup"):
        restore(empty, io.BytesIO(file.getvalue()))


def test_a_restore_overwrites_neither_a_record_nor_a_brokers_files(original, empty):
    backup, rows = backup_of(original), rows_of(original.database)

    with pytest.raises(CannotContinue, match="has tables already"):
        restore(settings_of(empty.home, original.database), io.BytesIO(backup))
    with pytest.raises(CannotContinue, match="exists already"):
        restore(settings_of(original.home, empty.database), io.BytesIO(backup))

    assert list(empty.home.iterdir()) == []
    assert rows_of(original.database) == rows


def test_a_backup_of_a_newer_schema_is_refused(empty):
    with pytest.raises(Refused, match="9999, is of a newer release"):
        snapshot.load(empty.database, io.BytesIO(b'{"revision": "9999"}\n'))


def test_a_backup_of_nothing_says_so_and_makes_nothing(empty):
    with pytest.raises(CannotContinue, match="No broker has its files"):
        backup_of(empty)
    with pytest.raises(CannotContinue, match="No such file"):
        backup_of(empty, ["record"])

    assert not empty.home.exists()


async def test_parts_travel_through_pipes_and_a_file_is_never_overwritten(
    original, empty, tmp_path
):
    piped = succeeded(await crewdock(original.home, None, "backup", "--only", "broker", "-"))
    succeeded(await crewdock(empty.home, None, "restore", "-", stdin=piped))
    (tmp_path / "taken").write_text("earlier")

    assert [path.name for path in empty.home.iterdir()] == ["broker"]
    assert "exists" in complaint(await crewdock(original.home, None, "backup", tmp_path / "taken"))
    assert (tmp_path / "taken").read_text() == "earlier"
