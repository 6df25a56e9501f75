"""What a broker must remember through a crash: actions, containers, grants and deletions."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from crewdock_contracts.effects import Outcome, ProjectRef, SetNetwork
from crewdock_contracts.queries import Observed
from crewdock_runtime.room import shortage

_Result = TypeVar("_Result")

_KEEP_SECONDS = 24 * 3600
_FULL_RETRY_SECONDS = 0.5
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS actions (
    id TEXT PRIMARY KEY, project_id TEXT NOT NULL, site TEXT NOT NULL, repeatable INTEGER NOT NULL,
    reported_at REAL, outcome TEXT
);
CREATE INDEX IF NOT EXISTS actions_by_report ON actions (reported_at);
CREATE TABLE IF NOT EXISTS containers (
    project_id TEXT PRIMARY KEY, site TEXT NOT NULL, expected TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS purged (project_id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS networks (project_id TEXT PRIMARY KEY, decision TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Begun:
    action_id: str
    project: ProjectRef
    repeatable: bool
    outcome: Outcome | None


class Journal:
    """Each write is on the disk when it returns. One thread does them, in the order asked.

    While the disk is full, a write waits.
    """

    def __init__(self, path: Path) -> None:
        self.is_new, self._folder, self._closing = not path.exists(), path.parent, False
        self._thread = ThreadPoolExecutor(1, "journal")
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._reported: list[str] = []
        self.purged: set[str] = {row[0] for row in self._db.execute("SELECT * FROM purged")}
        self.networks: dict[str, SetNetwork] = {
            project_id: SetNetwork.model_validate_json(decision)
            for project_id, decision in self._db.execute("SELECT * FROM networks")
        }
        """Each project's last decision."""

    async def begin(self, action_id: str, project: ProjectRef, repeatable: bool) -> Begun | None:
        """Records the action, unless it is known: then says what is known of it."""
        insert = "INSERT INTO actions (id, project_id, site, repeatable) VALUES (?, ?, ?, ?)"
        values = action_id, project.project_id, project.model_dump_json(), repeatable

        def find_or_record() -> Begun | None:
            if known := self._begun("id = ?", action_id):
                return known[0]
            self._db.execute(insert, values)
            return None

        return await self._in_one_step(find_or_record)

    async def finish(self, outcome: Outcome) -> None:
        update = "UPDATE actions SET outcome = ? WHERE id = ?"
        await self._run(update, outcome.model_dump_json(), outcome.action_id)

    def note_reported(self, action_id: str) -> None:
        """Written at the next pruning. Losing it costs one more report."""
        self._reported.append(action_id)

    async def unreported(self) -> list[Begun]:
        return await self._in_one_step(lambda: self._begun("reported_at IS NULL"))

    async def prune(self, keep_s: float = _KEEP_SECONDS) -> None:
        """Forgets only actions whose outcome the api has had for a while."""
        while batch := self._reported[:500]:
            del self._reported[:500]
            marks = ",".join("?" * len(batch))
            update = f"UPDATE actions SET reported_at = ? WHERE id IN ({marks})"
            await self._run(update, time.time(), *batch)
        await self._run("DELETE FROM actions WHERE reported_at <= ?", time.time() - keep_s)

    async def expect(self, project: ProjectRef, container: Observed | None) -> None:
        """How the api should believe the container to be. None ends the watch on it."""
        if container is None:
            await self._run("DELETE FROM containers WHERE project_id = ?", project.project_id)
        else:
            values = project.project_id, project.model_dump_json(), container.model_dump_json()
            await self._run("REPLACE INTO containers VALUES (?, ?, ?)", *values)

    async def expected(self, project_id: str | None = None) -> list[tuple[ProjectRef, Observed]]:
        select = "SELECT site, expected FROM containers WHERE project_id = ifnull(?, project_id)"
        return [
            (ProjectRef.model_validate_json(project), Observed.model_validate_json(container))
            for project, container in await self._run(select, project_id)
        ]

    async def note_network(self, project: ProjectRef, decision: SetNetwork) -> None:
        self.networks[project.project_id] = decision
        values = project.project_id, decision.model_dump_json()
        await self._run("REPLACE INTO networks VALUES (?, ?)", *values)

    async def mark_purged(self, project_id: str) -> None:
        self.purged.add(project_id)
        await self._run("REPLACE INTO purged VALUES (?)", project_id)
        await self._run("DELETE FROM actions WHERE project_id = ?", project_id)
        await self._run("DELETE FROM networks WHERE project_id = ?", project_id)
        self.networks.pop(project_id, None)

    async def close(self) -> None:
        self._closing = True
        with contextlib.suppress(sqlite3.OperationalError):
            await self.prune()
        self._thread.shutdown()
        self._db.close()

    def _begun(self, condition: str, *values: object) -> list[Begun]:
        select = f"SELECT id, site, repeatable, outcome FROM actions WHERE {condition}"
        return [
            Begun(
                action_id,
                ProjectRef.model_validate_json(project),
                bool(repeatable),
                Outcome.model_validate_json(outcome) if outcome else None,
            )
            for action_id, project, repeatable, outcome in self._db.execute(select, values)
        ]

    async def _run(self, statement: str, *values: object) -> list[Any]:
        return await self._in_one_step(lambda: self._db.execute(statement, values).fetchall())

    async def _in_one_step(self, work: Callable[[], _Result]) -> _Result:
        def run() -> _Result:
            with self._db:
                return work()

        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, run)
            except sqlite3.OperationalError as error:
                is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL or shortage(self._folder)
                if self._closing or not is_full:
                    raise
            await asyncio.sleep(_FULL_RETRY_SECONDS)
