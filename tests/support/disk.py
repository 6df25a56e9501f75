"""A small disk of a test's own, which it may fill. It is a tmpfs, so mounting it takes root."""

import contextlib
import errno
import os
import subprocess

import pytest


class CannotMount(Exception):
    pass


class Disk:
    def __init__(self, folder, size_mib=96):
        self.folder, self._size_mib = folder, size_mib
        # The folder above the one that is handed out, since Postgres wants its own empty.
        self._filler, self.path = folder / "filler", folder / "files"

    def __enter__(self):
        self.folder.mkdir(parents=True)
        command = ["mount", "-t", "tmpfs", "-o", f"size={self._size_mib}m", "tmpfs", self.folder]
        mounted = subprocess.run(command, capture_output=True, text=True)
        if mounted.returncode:
            raise CannotMount(mounted.stderr.strip())
        self.path.mkdir()
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    def fill(self):
        """Takes every byte that is free, also those that have come free since the last call."""
        assert self.folder.is_mount(), "Only a disk of the test's own may be filled."
        with self._filler.open("ab", buffering=0) as filler:
            while free := (room := os.statvfs(self.folder)).f_bavail * room.f_frsize:
                try:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, free)
                except OSError as error:  # Somebody else has written meanwhile.
                    if error.errno != errno.ENOSPC:
                        raise

    def free(self):
        self._filler.unlink(missing_ok=True)


@pytest.fixture
def small_disk(tmp_path):
    with contextlib.ExitStack() as mounted:
        try:
            disk = mounted.enter_context(Disk(tmp_path / "disk"))
        except (CannotMount, FileNotFoundError) as error:
            pytest.skip(f"a tmpfs cannot be mounted here: {error}")
        yield disk
