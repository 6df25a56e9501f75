"""A real Gitea on loopback."""

import os
import re
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx

from tests.support.missing import require_program
from tests.support.server import HOST, START_DEADLINE_S, ServerDidNotStart, free_port

OWNER = "crew"
NOBODY = 65534
CONFIG = """
WORK_PATH = {home}
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = {root_url}/
DISABLE_SSH = true
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = {page_size}
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


class Gitea:
    """Runs while its `with` block does, with a user who owns the repositories and has `token`."""

    def __init__(self, page_size=50, behind=None):
        """`behind` is the address of a proxy in front of it, which its links then name."""
        self._page_size, self._behind = page_size, behind

    def __enter__(self):
        program = require_program("gitea")
        with ExitStack() as stack:
            self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gitea-")))
            self._install(program)
            log = stack.enter_context((self._home / "output").open("wb"))
            server = subprocess.Popen(self._command("web"), stdout=log, stderr=log, **self._options)
            stack.callback(server.wait)
            stack.callback(server.kill)
            headers = {"Authorization": f"token {self.token}"}
            self.api = stack.enter_context(
                httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60)
            )
            self._wait_until_it_answers(server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_repository(self, empty=False, private=True, organization=None):
        """Returns `owner/name`."""
        wanted = {"name": secrets.token_hex(4), "private": private, "auto_init": not empty}
        path = f"orgs/{organization}/repos" if organization else "user/repos"
        return self.api.post(path, json=wanted).raise_for_status().json()["full_name"]

    def add_user(self, login, scopes="all"):
        """Returns their token."""
        account = ("--username", login, "--email", f"{login}@example.com")
        password = ("--password", self._password, "--must-change-password=false")
        token = ("--access-token", "--access-token-scopes", scopes)
        said = self._run("admin", "user", "create", *account, *password, *token)
        return re.search(r"\b[0-9a-f]{40}\b", said)[0]

    def add_token(self, login, scopes):
        wanted = {"name": secrets.token_hex(4), "scopes": scopes.split(",")}
        answer = self.api.post(f"users/{login}/tokens", json=wanted, auth=(login, self._password))
        return answer.raise_for_status().json()["sha1"]

    def backdate_events(self, seconds):
        """Of every issue's timeline, so that no test has to wait for time to pass."""
        earlier = "created_unix = created_unix - :s, updated_unix = updated_unix - :s"
        with closing(sqlite3.connect(self._home / "data/gitea.db", timeout=30)) as db, db:
            db.execute(f"UPDATE comment SET {earlier}", {"s": seconds})

    def submit(self, login, page, form):
        """Signs in and sends a form, as a browser does."""
        with httpx.Client(base_url=self.url, timeout=60) as browser:
            browser.post("user/login", data={"user_name": login, "password": self._password})
            browser.get("")
            csrf = browser.cookies.get("_csrf", "")
            browser.post(page, data={**form, "_csrf": csrf}).raise_for_status()

    def _install(self, program):
        port, self._password = free_port(), secrets.token_hex(8)
        self.url = f"http://{HOST}:{port}"
        address = {"host": HOST, "port": port, "root_url": self._behind or self.url}
        (self._home / "app.ini").write_text(
            CONFIG.format(home=self._home, page_size=self._page_size, **address)
        )
        # Gitea refuses to run as root, and another user may not reach root's copy of it.
        shutil.copy(program, self._home / "gitea")
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._home), "USER": "gitea"}
        self._options = {"cwd": self._home, "env": environment}
        if os.geteuid() == 0:
            self._options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            for path in (self._home, self._home / "app.ini"):
                os.chown(path, NOBODY, NOBODY)
        self._run("migrate")
        self.token = self.add_user(OWNER)

    def _command(self, *arguments):
        return [self._home / "gitea", "--config", self._home / "app.ini", *arguments]

    def _run(self, *arguments):
        done = subprocess.run(
            self._command(*arguments), capture_output=True, text=True, **self._options
        )
        if done.returncode:
            raise ServerDidNotStart(f"gitea {arguments[0]} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def _wait_until_it_answers(self, server):
        deadline = time.monotonic() + START_DEADLINE_S
        while time.monotonic() < deadline and server.poll() is None:
            with suppress(httpx.TransportError):
                if self.api.get("user").is_success:
                    return
            time.sleep(0.1)
        raise ServerDidNotStart(f"Gitea did not start:\n{(self._home / 'output').read_text()}")
