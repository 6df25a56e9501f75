"""One driver for both test forges: real Gitea, and the stand-in for GitHub. Every call blocks.

Crewdock's token is that of `bot`, a collaborator who can write and is no admin. `writer` can write
too, and `outsider` can only read. A method that takes `by` also takes `"bot"`, as when the token is
a person's own.
"""

import itertools
import secrets
import tempfile
import time
from collections import namedtuple
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

from tests.support.git import commit_files, git, new_repository
from tests.support.gitea import OWNER, Gitea
from tests.support.github.accounts import TOKEN
from tests.support.github.description import require_descriptions
from tests.support.github.server import GitHub
from tests.support.waiting import until

KINDS = ("github", "gitea")
LABEL = "crewdock"
GITEA_SCOPES = "write:repository,write:issue,read:user"
Pull = namedtuple("Pull", "number branch head draft body state title")
"""Its state is `open`, `merged` or `closed`."""


@contextmanager
def open_forge(kind, **gitea_options):
    with tempfile.TemporaryDirectory(prefix="forge-") as folder:
        if kind == "gitea":
            with Gitea(**gitea_options) as gitea:
                yield GiteaForge(gitea, Path(folder))
        else:
            require_descriptions()
            with GitHub(Path(folder) / "served") as github:
                yield GitHubForge(github, Path(folder))
            assert github.violations == []


class _Forge:
    def __init__(self, server, token, folder):
        self.server, self.url, self.token, self.folder = server, server.url, token, folder
        self.environment = {"CREWDOCK_FORGE_URL": self.url, "CREWDOCK_FORGE_TOKEN": token}


class GitHubForge(_Forge):
    kind = "github"

    def __init__(self, github, folder):
        super().__init__(github, TOKEN, folder)
        self.requests, self.while_limited = github.requests, github.while_limited
        self.limit = github.quota.limit

    def new_repository(self, files):
        return GitHubRepository(self, f"{OWNER}/{secrets.token_hex(4)}", files)


class GiteaForge(_Forge):
    kind = "gitea"

    def __init__(self, gitea, folder):
        tokens = {login: gitea.add_user(login) for login in ("writer", "outsider")}
        tokens["bot"] = gitea.add_user("bot", GITEA_SCOPES)
        super().__init__(gitea, tokens["bot"], folder)
        self.tokens = {**tokens, OWNER: gitea.token}

    def new_repository(self, files, private=False, organization=None):
        name = self.server.new_repository(empty=True, private=private, organization=organization)
        return GiteaRepository(self, name, files, private)


class _Repository:
    """What is the same on both, because it is git."""

    def __init__(self, host, name, files):
        self.name, self._host = name, host
        self.forge = {"kind": host.kind, "url": host.url, "repository": name}
        self.clone_url = f"{host.url}/{name}.git".replace("//", f"//x-access-token:{host.token}@")
        self._clone = new_repository(host.folder / "clones" / name, files or {"README": ""})
        git(self._clone, "push", self.clone_url, "main")

    def issue_url(self, number):
        return f"{self._host.url}/{self.name}/issues/{number}"

    def commit(self, branch, files):
        """A branch that is not there yet starts from `main`."""
        exists = git(self._clone, "ls-remote", self.clone_url, f"refs/heads/{branch}")
        git(self._clone, "checkout", "--detach", self._fetch(branch if exists else "main"))
        commit = commit_files(self._clone, files, "A person's change")
        git(self._clone, "push", self.clone_url, f"{commit}:refs/heads/{branch}")
        return commit

    def history(self, branch):
        """Newest first."""
        return git(self._clone, "rev-list", "--topo-order", self._fetch(branch)).split()

    def read(self, branch, path):
        return git(self._clone, "show", f"{self._fetch(branch)}:{path}", strip=False)

    def edit_issue(self, number, text=None, by="writer", title=None):
        """A forge's times are whole seconds, and an edit is to be later than what came before."""
        time.sleep(1.02 - time.time() % 1)
        wanted = {"title": title, "body": text}
        self._edit(number, by, {name: value for name, value in wanted.items() if value})

    def close(self, number):
        self._set_state(number, "closed")

    def reopen(self, number):
        self._set_state(number, "open")

    def _fetch(self, branch):
        git(self._clone, "fetch", self.clone_url, f"+refs/heads/{branch}:refs/seen/{branch}")
        return git(self._clone, "rev-parse", f"refs/seen/{branch}")


def _at_once(method):
    """No request sees a change half made."""

    @wraps(method)
    def locked(self, *arguments, **options):
        with self._host.server.lock:
            return method(self, *arguments, **options)

    return locked


class GitHubRepository(_Repository):
    """People act on the stand-in's records, so `requests` has only Crewdock's."""

    def __init__(self, host, name, files):
        self.records = host.server.add_repository(name)
        self._issues = self.records.issues
        git(host.folder, "init", "--bare", "--initial-branch=main", self.records.bare)
        super().__init__(host, name, files)

    @_at_once
    def open_issue(self, title, text, by="writer", labelled=False):
        number = self.records.open_issue(by, title, text)["number"]
        if labelled:
            self.label(number, by)
        return number

    @_at_once
    def label(self, number, by="writer"):
        self.records.label(self._issues[number], by, LABEL)

    @_at_once
    def unlabel(self, number, by="writer"):
        self.records.label(self._issues[number], by, LABEL, added=False)

    @_at_once
    def comment(self, number, text, by="writer"):
        self.records.comment(self._issues[number], by, text)

    def comments(self, number):
        return [comment["body"] for comment in self._issues[number]["conversation"]]

    def is_open(self, number):
        return self._issues[number]["state"] == "open"

    @_at_once
    def pulls(self):
        return [
            _pull(pull, pull["branch"], self.records.head_of(pull)) for pull in self.records.pulls
        ]

    @_at_once
    def review(self, number, text, comments=(), by="writer", verdict="changes"):
        state = {"changes": "CHANGES_REQUESTED", "comment": "COMMENTED"}.get(
            verdict, verdict.upper()
        )
        lines = [{"path": path, "line": line, "body": body} for path, line, body in comments]
        self.records.review(self._issues[number], by, state, text, lines)

    @_at_once
    def dismiss_reviews(self, number):
        for review in self._issues[number]["reviews"]:
            review["state"] = "DISMISSED"

    @_at_once
    def reply(self, number, path, line, text, by="writer"):
        pull = self._issues[number]
        first = next(c for c in pull["on_lines"] if (c["path"], c["line"]) == (path, line))
        self.records.reply(pull, by, first, text)

    def thread_comments(self, number):
        return [comment["body"] for comment in self._issues[number]["on_lines"]]

    @_at_once
    def check(self, commit, name, passed, log=""):
        """A job of GitHub Actions."""
        stamped = "".join(f"2026-01-02T03:04:05.6789012Z {line}\n" for line in log.splitlines())
        self.records.run_workflow(commit, name, "success" if passed else "failure", stamped)

    def statuses(self, commit):
        found = [status for status in self.records.statuses if status["sha"] == commit]
        return {status["context"]: (status["state"], status["description"]) for status in found}

    def statuses_ever(self, commit):
        """Also those that a later one has replaced."""
        found = [status for status in self.records.statuses if status["sha"] == commit]
        return [(status["state"], status["description"]) for status in found]

    @_at_once
    def merge(self, number):
        assert not self._issues[number]["draft"], "A draft cannot be merged."
        self.records.merge(self._issues[number], "merge", f"Merge pull request #{number}")

    @_at_once
    def revoke(self, login):
        self.records.permissions[login] = "read"

    def add_webhook(self, url, secret):
        self.records.hooks.append((url, secret))

    @_at_once
    def _edit(self, number, by, words):
        self.records.edit(self._issues[number], by, **words)

    @_at_once
    def _set_state(self, number, state):
        self.records.set_state(self._issues[number], state)


class GiteaRepository(_Repository):
    def __init__(self, host, name, files, private):
        self.name, self._host = name, host
        access = {"bot": "write", "writer": "write"} | ({"outsider": "read"} if private else {})
        for login, permission in access.items():
            self.ask("PUT", f"collaborators/{login}", OWNER, permission=permission)
        self._label = self.ask("POST", "labels", name=LABEL, color="#336699")["id"]
        super().__init__(host, name, files)
        until(lambda: not self.ask("GET", "")["empty"], "Gitea to take in the first push")

    def request(self, method, path, by="writer", **body):
        url = f"repos/{self.name}/{path}".removesuffix("/")
        headers = {"Authorization": f"token {self._host.tokens[by]}"}
        return self._host.server.api.request(method, url, json=body or None, headers=headers)

    def ask(self, method, path, by="writer", **body):
        answer = self.request(method, path, by, **body)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def open_issue(self, title, text, by="writer", labelled=False):
        labels = [self._label] if labelled else []
        return self.ask("POST", "issues", by, title=title, body=text, labels=labels)["number"]

    def label(self, number, by="writer"):
        self.ask("POST", f"issues/{number}/labels", by, labels=[self._label])

    def unlabel(self, number, by="writer"):
        self.ask("DELETE", f"issues/{number}/labels/{self._label}", by)

    def comment(self, number, text, by="writer"):
        self.ask("POST", f"issues/{number}/comments", by, body=text)

    def comments(self, number):
        return [comment["body"] for comment in self.ask("GET", f"issues/{number}/comments")]

    def is_open(self, number):
        return self.ask("GET", f"issues/{number}")["state"] == "open"

    def pulls(self):
        found = self._pages("pulls?state=all&sort=oldest&")
        return [_pull(pull, pull["head"]["label"], pull["head"]["sha"]) for pull in found]

    def review(self, number, text, comments=(), by="writer", verdict="changes"):
        event = {"changes": "REQUEST_CHANGES"}.get(verdict, verdict.upper())
        # Gitea wants a text with a request for changes.
        event = "COMMENT" if event == "REQUEST_CHANGES" and not text else event
        lines = [{"path": path, "new_position": at, "body": body} for path, at, body in comments]
        self.ask("POST", f"pulls/{number}/reviews", by, event=event, body=text, comments=lines)

    def dismiss_reviews(self, number):
        for review in self.ask("GET", f"pulls/{number}/reviews"):
            self.ask(
                "POST", f"pulls/{number}/reviews/{review['id']}/dismissals", OWNER, message="-"
            )

    def reply(self, number, path, line, text, by="writer"):
        """As the page sends it: the API has no way to add to a review that has been submitted."""
        first = next(
            c for c in self._on_lines(number) if (c["path"], c["position"]) == (path, line)
        )
        form = {"origin": "timeline", "side": "proposed", "line": line, "path": path}
        form |= {"content": text, "reply": first["pull_request_review_id"], "single_review": "true"}
        self._host.server.submit(by, f"{self.name}/pulls/{number}/files/reviews/comments", form)

    def thread_comments(self, number):
        return [comment["body"] for comment in self._on_lines(number)]

    def check(self, commit, name, passed, log=""):
        """A status, as an outside CI sets one. It has only its description for a log."""
        state = "success" if passed else "failure"
        self.ask("POST", f"statuses/{commit}", context=name, state=state, description=log)

    def statuses(self, commit):
        found = self._pages(f"commits/{commit}/statuses?")
        in_order = sorted(found, key=lambda status: status["id"])
        return {status["context"]: (status["status"], status["description"]) for status in in_order}

    def statuses_ever(self, commit):
        found = self._pages(f"commits/{commit}/statuses?")
        return [(status["status"], status["description"]) for status in found]

    def merge(self, number):
        def is_merged():
            answer = self.request("POST", f"pulls/{number}/merge", Do="merge")
            assert answer.is_success or "try again later" in answer.text.lower(), answer.text
            return answer.is_success

        until(is_merged, "Gitea to find the pull request mergeable")

    def revoke(self, login):
        self.ask("PUT", f"collaborators/{login}", OWNER, permission="read")

    def add_webhook(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        events = ["issues", "issue_comment", "pull_request", "push", "status", "workflow_job"]
        self.ask("POST", "hooks", OWNER, type="gitea", active=True, config=config, events=events)

    def _edit(self, number, by, words):
        self.ask("PATCH", f"issues/{number}", by, **words)

    def _set_state(self, number, state):
        self.ask("PATCH", f"issues/{number}", state=state)

    def _pages(self, path):
        pages = (self.ask("GET", f"{path}page={page}") for page in itertools.count(1))
        return [item for page in itertools.takewhile(bool, pages) for item in page]

    def _on_lines(self, number):
        reviews = self.ask("GET", f"pulls/{number}/reviews")
        lists = (self.ask("GET", f"pulls/{number}/reviews/{r['id']}/comments") for r in reviews)
        return sorted((comment for each in lists for comment in each), key=lambda c: c["id"])


def _pull(pull, branch, head):
    state = "merged" if pull["merged"] else pull["state"]
    return Pull(pull["number"], branch, head, pull["draft"], pull["body"], state, pull["title"])
