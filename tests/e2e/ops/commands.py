"""`crewdock backup` and `crewdock restore`, as an operator runs them."""

import asyncio
import os
import subprocess
import sys


async def crewdock(home, url, *arguments, stdin=b""):
    settings = {"CREWDOCK_DATA_DIR": str(home), "CREWDOCK_DATABASE_URL": url or ""}
    return await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "crewdock_cli", *map(str, arguments)],
        env={"PATH": os.environ["PATH"], "COLUMNS": "1000", **settings},
        input=stdin,
        capture_output=True,
    )


def succeeded(done):
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def complaint(done):
    assert done.returncode == 1
    return done.stderr.decode()
