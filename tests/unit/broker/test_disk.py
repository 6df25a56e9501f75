import subprocess
import sys

import pytest

from crewdock_broker.disk import remove_tree
from tests.support.nesting import NESTS, nest

AS_A_USER = """
import os, sys
from pathlib import Path
from crewdock_broker.disk import remove_tree
os.chdir(sys.argv[1])
if os.geteuid() == 0:
    os.setuid(65532)
os.makedirs("tree/a/b/c")
for path, mode in (("tree/a/b/c", 0), ("tree/a/b", 0o555), ("tree/a", 0), ("tree", 0o400)):
    os.chmod(path, mode)
remove_tree(Path("tree"))
"""


@pytest.mark.parametrize("kind", NESTS)
def test_a_tree_goes_however_it_is_nested(tmp_path, kind):
    for name in "ab":
        nest(tmp_path / "tree" / name, *NESTS[kind])

    remove_tree(tmp_path / "tree")

    assert list(tmp_path.iterdir()) == []


def test_a_user_who_is_not_root_removes_folders_that_are_locked(tmp_path):
    tmp_path.chmod(0o777)

    subprocess.run([sys.executable, "-c", AS_A_USER, tmp_path], check=True)

    assert list(tmp_path.iterdir()) == []


def test_what_a_link_leads_to_stays(tmp_path):
    nest(tmp_path / "outside", "d", 1)
    (tmp_path / "tree").mkdir()
    for link in ("tree/link", "link"):
        (tmp_path / link).symlink_to(tmp_path / "outside")

    remove_tree(tmp_path / "link")
    remove_tree(tmp_path / "tree")

    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "outside"]
    assert (tmp_path / "outside/d/end").exists()
