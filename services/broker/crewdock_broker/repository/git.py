"""Runs git with nothing of the machine's configuration. Every call here blocks."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self

from crewdock_broker.forge.transport import ca_bundle
from crewdock_broker.shell import EffectFailed
from crewdock_runtime.text import cap, without_credentials

_TIME_LIMIT_S = 850
_INHERITED = {
    *("PATH", "TMPDIR", "SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
}
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_SSH_COMMAND": "ssh -o BatchMode=yes -o ConnectTimeout=20",
}
_CONFIG = {
    "user.name": "Crewdock",
    "user.email": "crewdock@localhost",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.fsync": "committed",
    "gc.autoDetach": "false",
    # Evidence goes on naming commits that have been replaced.
    "gc.pruneExpire": "never",
    "gc.cruftPacks": "true",
    "maintenance.auto": "false",
    "safe.directory": "*",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class GitFailed(EffectFailed):
    """Carries git's own explanation."""


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    """An empty value unsets the variable."""
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Passed in the environment, which other users cannot read, so it may hold a token."""
    user: tuple[int, int] | None = None
    lock_fds: tuple[int, ...] = ()
    """Inherited, so that a git which outlives its broker keeps the next broker waiting."""

    def having(self, config: Mapping[str, str] | None = None, **environment: str) -> Self:
        return replace(
            self,
            environment={**self.environment, **environment},
            config={**self.config, **(config or {})},
        )

    def run(
        self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            done: subprocess.CompletedProcess[bytes] = subprocess.run(
                ["git", *arguments],
                input=stdin,
                capture_output=True,
                timeout=_TIME_LIMIT_S,
                **self._options(),
            )
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git {arguments[0]} did not end within {_TIME_LIMIT_S} s.") from None
        if done.returncode not in ok:
            cause = without_credentials(done.stderr.decode(errors="replace")).strip()
            raise GitFailed(f"git {arguments[0]} failed: {cap(cause, 4000)}")
        return done

    def text(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, ok=ok).stdout).removesuffix("\n")

    def fields(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.text(*arguments, stdin=stdin, ok=ok).split("\0")[:-1]

    def holds(self, *arguments: str) -> bool:
        return self.run(*arguments, ok=(0, 1)).returncode == 0

    @contextmanager
    def stream(self, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Its input and output, for what may not fit in memory. The reader may leave early."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            ["git", *arguments], stdin=pipe, stdout=pipe, stderr=pipe, **self._options()
        ) as process:
            assert process.stdin and process.stdout and process.stderr  # noqa: PT018
            try:
                yield process.stdin, process.stdout
                process.stdin.close()
                if not process.stdout.read(1) and process.wait() > 1:
                    cause = process.stderr.read(4000).decode(errors="replace").strip()
                    raise GitFailed(f"git {arguments[0]} failed: {cause}")
            finally:
                process.kill()

    def start(
        self, *arguments: str, stdin: IO[bytes], stderr: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        """For output that is read over many requests. It leads a process group of its own."""
        files: dict[str, Any] = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": stderr}
        return subprocess.Popen(["git", *arguments], **files, **self._options())

    def resolve(self, revision: str) -> str | None:
        asked = f"{revision}^{{commit}}"
        return (
            self.text("rev-parse", "-q", "--verify", "--end-of-options", asked, ok=(0, 1)) or None
        )

    def _options(self) -> dict[str, Any]:
        config = {**_CONFIG, **self.config}
        environment = {name: os.environ[name] for name in _INHERITED & os.environ.keys()}
        # git reads only these spellings, and the forge's API must go the same way as its pushes.
        environment.setdefault("http_proxy", os.environ.get("HTTP_PROXY", ""))
        environment["GIT_SSL_CAINFO"] = (ca_bundle() or ("", ""))[1]
        environment |= {**_ENVIRONMENT, **self.environment, "GIT_CONFIG_COUNT": str(len(config))}
        for index, (key, value) in enumerate(config.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        environment = {k: v for k, v in environment.items() if v or k.startswith("GIT_CONFIG_VAL")}
        options = {"cwd": self.folder, "env": environment, "pass_fds": self.lock_fds}
        if self.user:
            options |= {"user": self.user[0], "group": self.user[1], "extra_groups": []}
        # With no terminal of its own, neither git nor ssh can prompt.
        return {**options, "start_new_session": True}


def nul_joined(fields: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(field) + b"\0" for field in fields)


def shown(path: str) -> str:
    """A file's name need not be UTF-8, but a message has to be."""
    return os.fsencode(path).decode(errors="replace")


def hashing(like: str | None) -> str:
    """The option with which `git init` makes a repository that can hold such an object."""
    return f"--object-format={'sha256' if like and len(like) == 64 else 'sha1'}"
