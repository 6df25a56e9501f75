"""Answers to `git fetch`, handed out a piece at a time. git goes on only as fast as it is read."""

import base64
import contextlib
import os
import re
import select
import signal
import subprocess
import tempfile
import time

from crewdock_broker.repository.git import GitFailed
from crewdock_broker.repository.store import Store, off_the_loop
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.limits import KIB
from crewdock_contracts.queries import Pack, UploadPack

PIECE_BYTES = 512 * KIB
"""As base64, it fits one NATS message."""
IDLE_SECONDS = 300
AT_ONCE = 16
_LULL_SECONDS = 0.05
_CONFIG = {
    "transfer.hideRefs": "refs/crewdock",
    # git would map whole packs, and read whole files that it is going to copy as they are.
    "core.packedGitWindowSize": "8m",
    "core.packedGitLimit": "32m",
    "core.bigFileThreshold": "16m",
    "pack.windowMemory": "32m",
}


class _Answer:
    """git's bare answer. The `# service=` line of smart HTTP is the api's to add. It all blocks."""

    def __init__(self, store: Store, asked: UploadPack) -> None:
        protocol = asked.protocol if re.fullmatch(r"[\w=:.-]+", asked.protocol or "") else None
        git = store.git.having(_CONFIG, GIT_PROTOCOL=protocol or "")
        options = ["--stateless-rpc", *(["--advertise-refs"] if asked.advertise else [])]
        self.next_piece, self.read_at = 0, time.monotonic()
        with contextlib.ExitStack() as held, tempfile.TemporaryFile() as wants:
            wants.write(base64.b64decode(asked.body_base64))
            wants.seek(0)
            self._errors = held.enter_context(tempfile.TemporaryFile())
            self._git: subprocess.Popen[bytes] = held.enter_context(
                git.start(
                    "upload-pack", *options, str(store.path), stdin=wants, stderr=self._errors
                )
            )
            self._held = held.pop_all()

    def read(self, *, whole: bool) -> Pack:
        """A lull ends a piece, so that git's signs of life reach the client."""
        assert self._git.stdout
        output, piece, more = self._git.stdout.fileno(), bytearray(), True
        ready = select.poll()
        ready.register(output, select.POLLIN)
        while more and (whole or len(piece) < PIECE_BYTES):
            if piece and not whole and not ready.poll(_LULL_SECONDS * 1000):
                break
            piece += (chunk := os.read(output, PIECE_BYTES - len(piece) % PIECE_BYTES))
            more = bool(chunk)
        if not more and self._git.wait():
            self._errors.seek(0)
            cause = self._errors.read(4000).decode(errors="replace").strip()
            raise GitFailed(f"git upload-pack failed: {cause}")
        return Pack(body_base64=base64.b64encode(piece).decode(), more=more)

    def kill(self) -> None:
        if self._git.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._git.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._held.close()


class Fetches:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], _Answer] = {}
        self._being_read = set[_Answer]()

    async def answer(self, store: Store, asked: UploadPack) -> Pack:
        key = asked.site.project_id, asked.fetch_id or ""
        answer = self._waiting.pop(key, None)
        if answer and (asked.abandon or answer.next_piece != asked.piece):
            answer.close()
            answer = None
        if asked.abandon:
            return Pack(body_base64="")
        answer = answer or self._begin(store, asked)
        self._being_read.add(answer)
        with contextlib.ExitStack() as ending:
            ending.callback(answer.close)
            try:
                pack = await off_the_loop(lambda: answer.read(whole=asked.fetch_id is None))
            finally:
                self._being_read.remove(answer)
            if pack.more:
                answer.next_piece, answer.read_at = asked.piece + 1, time.monotonic()
                self._waiting[key] = answer
                ending.pop_all()
        return pack

    async def prune(self, idle_s: float = IDLE_SECONDS) -> None:
        """Ends those that nobody reads, as when their api has died."""
        for key, answer in list(self._waiting.items()):
            if time.monotonic() - answer.read_at >= idle_s:
                self._waiting.pop(key).close()

    async def close(self) -> None:
        for answer in self._being_read:
            answer.kill()
        await self.prune(idle_s=0)

    def _begin(self, store: Store, asked: UploadPack) -> _Answer:
        if asked.piece:
            raise Refusal("not_found", "The broker no longer has this fetch. Fetch again.")
        if len(self._waiting) >= AT_ONCE:
            raise Unavailable(f"The broker is serving {AT_ONCE} large fetches. Try again soon.")
        return _Answer(store, asked)
