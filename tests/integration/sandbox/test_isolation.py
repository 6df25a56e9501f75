import os
import subprocess

import pytest

from crewdock_contracts import subjects
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import ReadFile
from tests.integration.sandbox.harness import change, start

EVERYWHERE = "/workspace /home /tmp /etc /run /var /mnt /proc/[0-9]*/environ"
OWNER = (4321, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def git(folder, *words):
    options = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "safe.directory=*"]
    return subprocess.check_output(["git", *options, *words], cwd=folder, text=True)


def users_repository(folder):
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    (folder / "README").write_text("committed\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    git(folder, "remote", "add", "origin", "https://u:remote-secret@forge.invalid/r.git")
    (folder / ".env").write_text("untracked-secret")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, *OWNER)
    return folder


@pytest.fixture
async def mounted(broker, request):
    folder = users_repository(broker.mount_root / request.node.name)
    project = broker.project("mounted", path=str(folder))
    await project.ask(subjects.ENSURE_REPOSITORY)
    await project.start()
    project.folder = folder
    return project


async def test_a_sandbox_finds_no_secret_and_no_other_project(mounted, busybox):
    await busybox.output("echo neighbours-secret | tee file /tmp/file ~/file")
    # The brackets keep the search from finding its own command line.
    secrets = "untracked-secre[t]|remote-secre[t]|neighbours-secre[t]|forge-toke[n]|nats:/[/]"

    found = await mounted.output(f"cat README; grep -rlsE '{secrets}' {EVERYWHERE}; :")

    assert found == "committed\n"
    sources = [mount["Source"] for mount in mounted.containers()[0].attrs["Mounts"]]
    assert sorted(source.rpartition(f"/{mounted.id}/")[2] for source in sources) == [
        "home",
        "passwd",
        "tmp",
        "workspace",
    ]


async def test_what_a_sandbox_writes_as_git_config_and_hooks_never_reaches_the_user(mounted):
    before = (mounted.folder / ".git/config").read_text()

    await mounted.run(
        "for git in .git ../.git ../../.git ../../../../.git; do mkdir -p $git/hooks; "
        "echo '[core] pager = x' >>$git/config; echo x >$git/hooks/post-merge; done"
    )

    assert (mounted.folder / ".git/config").read_text() == before
    assert not (mounted.folder / ".git/hooks/post-merge").exists()
    assert git(mounted.folder, "status", "--porcelain") == "?? .env\n"


async def test_the_folders_owner_owns_new_files_and_the_shell_can_chmod_them(mounted):
    await mounted.perform(change("bin/tool", content="echo ran"))

    assert await mounted.output("chmod +x bin/tool && bin/tool && touch bin/more") == "ran\n"
    made = mounted.folder / ".crewdock" / mounted.id / "workspace/project/bin"
    assert {path.stat().st_uid for path in (made, *made.iterdir())} == {OWNER[0]}


async def test_purge_takes_only_the_projects_own_folder(mounted):
    await mounted.output(f"ln -s {mounted.folder} link")

    await mounted.ask(subjects.PURGE)

    assert [path.name for path in (mounted.folder / ".crewdock").iterdir()] == [".gitignore"]
    assert (mounted.folder / ".env").read_text() == "untracked-secret"
    assert git(mounted.folder, "status", "--porcelain") == "?? .env\n"


async def test_a_link_made_in_the_sandbox_leads_no_file_tool_out(busybox, tmp_path):
    (outside := tmp_path / "outside").write_text("private")
    await busybox.output(f"ln -s {outside} escape")

    with pytest.raises(Refusal, match="outside the checkout"):
        await busybox.look(ReadFile(path="escape"))
    assert "outside the checkout" in await busybox.failure(change("escape", content="x"))
    assert outside.read_text() == "private"


async def test_a_folder_outside_the_mount_root_is_refused(broker, tmp_path):
    project = broker.project("mounted", path=str(tmp_path))

    assert "CREWDOCK_MOUNT_ROOT" in await project.failure(start())
    assert not list(tmp_path.iterdir())


async def test_a_file_of_several_megabytes_crosses_the_bus(busybox):
    await busybox.perform(change("large", content="é" * 2_000_000))

    assert (await busybox.output("wc -c <large")).strip() == "4000000"
