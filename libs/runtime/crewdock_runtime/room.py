"""Whether a disk is full, and the words in which every service says so."""

import os
from pathlib import Path

from crewdock_contracts.limits import MIB

_LEAST_BYTES = 4 * MIB
"""With less, one write fails and the next does not, which is harder to read than a full disk."""


def full(whose: str) -> str:
    return f"The disk is full: {whose} has no room left. Work goes on once there is room."


def shortage(folder: Path) -> str | None:
    """For a user who is not root, as a sandbox's is not."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return None
    # Some file systems do not count their blocks, or their files.
    lacks_bytes = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_BYTES
    return full(str(folder)) if lacks_bytes or (disk.f_files and not disk.f_favail) else None
