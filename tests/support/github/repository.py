"""What a repository holds, and what happens in it. Records have the fields that GitHub's have."""

import itertools
import re
from datetime import UTC, datetime

from tests.support.git import git

_ids = itertools.count(1001)
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)", re.IGNORECASE)


def now():
    return f"{datetime.now(UTC):%FT%TZ}"


def record(by=None, **fields):
    user = {"login": by} if by else None
    return {"id": next(_ids), "user": user, "created_at": now(), "updated_at": now(), **fields}


class Repository:
    def __init__(self, server, name):
        self.name, self.url = name, f"{server.url}/{name}"
        self.bare, self._server = server.root / f"{name}.git", server
        self.issues, self.hooks = {}, []
        self.statuses, self.check_runs, self.workflow_runs = [], [], []
        self.permissions = {"bot": "write", "writer": "write", "outsider": "read"}
        self.settings = {"allow_merge_commit": True, "allow_squash_merge": True}
        self.requires_linear_history, self.has_drafts, self.has_the_app = False, True, True

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if "pull_request" in issue]

    def open_issue(self, by, title, body, kind="issues", **more):
        number = len(self.issues) + 1
        self.issues[number] = issue = record(
            by, number=number, title=title, body=body, state="open", labels=[], **more
        )
        issue.update(html_url=f"{self.url}/{kind}/{number}", node_id=f"N_{issue['id']}")
        issue.update(events=[], conversation=[], edited_at=None)
        self._changed(issue, "opened")
        return issue

    def open_pull(self, by, title, body, branch, into, draft):
        own = {"pull_request": {}, "reviews": [], "on_lines": [], "merged": False, "draft": draft}
        return self.open_issue(by, title, body, "pull", branch=branch, into=into, **own)

    def head_of(self, pull):
        return pull.get("merged_head") or git(self.bare, "rev-parse", pull["branch"])

    def edit(self, issue, by, title=None, body=None):
        if title not in (None, issue["title"]):
            self._happened(issue, by, "renamed", rename={"from": issue["title"], "to": title})
            issue["title"] = title
        if body not in (None, issue["body"]):
            issue.update(body=body, edited_at=now())
        self._changed(issue, "edited")

    def label(self, issue, by, name, added=True):
        others = [label for label in issue["labels"] if label["name"] != name]
        labels = [*others, {"name": name}] if added else others
        if len(labels) != len(issue["labels"]):
            issue["labels"], action = labels, "labeled" if added else "unlabeled"
            self._happened(issue, by, action, label={"name": name})
            self._changed(issue, action)

    def set_state(self, issue, state):
        issue["state"] = state
        self._changed(issue, "closed" if state == "closed" else "reopened")

    def comment(self, issue, by, body):
        issue["conversation"].append(comment := record(by, body=body))
        comment["html_url"] = f"{issue['html_url']}#issuecomment-{comment['id']}"
        self._changed(issue, "created", "issue_comment")
        return comment

    def review(self, pull, by, state, body, comments):
        submitted = {} if state == "PENDING" else {"submitted_at": now()}
        pull["reviews"].append(review := record(by, state=state, body=body, **submitted))
        for fields in comments:
            comment = record(by, pull_request_review_id=review["id"], **fields)
            comment["html_url"] = f"{pull['html_url']}#discussion_r{comment['id']}"
            pull["on_lines"].append(comment)
        self._changed(pull, "submitted", "pull_request_review")
        return review

    def reply(self, pull, by, first, body):
        """GitHub wraps a reply in a review with no text."""
        place = {"path": first["path"], "line": first["line"], "in_reply_to_id": first["id"]}
        self.review(pull, by, "COMMENTED", "", [{**place, "body": body}])
        return pull["on_lines"][-1]

    def merge(self, pull, method, title):
        head, into = self.head_of(pull), pull["into"]
        tree = git(self.bare, "merge-tree", "--write-tree", into, head)
        parents = ["-p", into, *(["-p", head] if method == "merge" else [])]
        if method == "rebase":  # Of a single commit, which is all that tests ask for.
            title = git(self.bare, "log", "-1", "--format=%B", head)
        merged = git(self.bare, "commit-tree", tree, *parents, "-m", title)
        git(self.bare, "update-ref", f"refs/heads/{into}", merged)
        pull.update(merged=True, merged_head=head)
        if into == git(self.bare, "symbolic-ref", "--short", "HEAD"):
            for number in self.issues.keys() & map(int, _CLOSES.findall(pull["body"] or "")):
                self.set_state(self.issues[number], "closed")
        self.set_state(pull, "closed")
        return merged

    def set_status(self, commit, **fields):
        self.statuses.append(status := record(sha=commit, **fields))
        self.announce("status", sha=commit, state=status["state"])
        return status

    def run_workflow(self, commit, name, conclusion, log, workflow=None):
        """One run with one job, in a check suite of its own."""
        workflow, suite = workflow or name, next(_ids)
        known = (run["workflow_id"] for run in self.workflow_runs if run["name"] == workflow)
        run = record(head_sha=commit, name=workflow, event="push", conclusion=conclusion)
        run.update(workflow_id=next(known, suite), check_suite_id=suite)
        self.workflow_runs.append(run)
        own = {"log": log, "run_id": run["id"], "check_suite": {"id": suite}}
        return self.run_check(commit, name, conclusion, "github-actions", **own)

    def run_check(self, commit, name, conclusion, app, **more):
        status = "completed" if conclusion else "in_progress"
        run = record(head_sha=commit, name=name, status=status, conclusion=conclusion)
        run.update({"app": {"slug": app}, "check_suite": {"id": 1}, **more})
        run["html_url"] = f"{self.url}/runs/{run['id']}"
        self.check_runs.append(run)
        self.announce("check_run", action=status, check_run={"head_sha": commit})
        return run

    def announce(self, event, **fields):
        payload = {**fields, "repository": {"full_name": self.name, "html_url": self.url}}
        for url, secret in self.hooks:
            self._server.deliver(url, secret, event, payload)

    def _happened(self, issue, by, event, **fields):
        issue["events"].append(record(event=event, actor={"login": by}, **fields))

    def _changed(self, issue, action, event=None):
        issue["updated_at"] = now()
        event = event or ("pull_request" if "pull_request" in issue else "issues")
        subject = "pull_request" if event.startswith("pull_request") else "issue"
        self.announce(event, action=action, **{subject: {"number": issue["number"]}})
