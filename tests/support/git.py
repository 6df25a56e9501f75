"""Real git, as a person runs it."""

import os
import subprocess

GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_AS_A_USER = ["-c", "user.name=User", "-c", "user.email=user@localhost", "-c", "safe.directory=*"]


def git(folder, *arguments, strip=True):
    done = subprocess.run(
        ["git", *_AS_A_USER, *map(str, arguments)],
        cwd=folder,
        env=GIT_ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip() if strip else done.stdout


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit_files(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def new_repository(folder, files, *options):
    folder.mkdir(parents=True)
    git(folder, "init", "--initial-branch=main", *options)
    if files:
        commit_files(folder, files, "First")
    return folder
