"""The operations on a repository, named as GitHub's description names them, and its GraphQL."""

import graphql

from tests.support.git import git
from tests.support.github.description import graphql_schema

_ALLOWING = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}
_NO_DRAFTS = "Draft pull requests are not supported in this repository."


class Refused(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


def _one(records, id):
    for each in records:
        if str(each["id"]) == id:
            return each
    raise Refused(404, "Not Found")


def _latest(records, key):
    return list({key(each): each for each in records}.values())


class Operations:
    """Each returns a status and facts. A list, or `(field, list)`, is then cut into pages."""

    def __init__(self, server, repository, login):
        self._server, self._repo, self._by = server, repository, login

    def repos_get(self):
        return 200, self._repo.settings

    def repos_get_collaborator_permission_level(self, login):
        if login not in self._repo.permissions:
            raise Refused(404, f"{login} is not a user")
        return 200, {"permission": self._repo.permissions[login]}

    def issues_list_for_repo(self, state, since, sort, direction):
        found = [i for i in self._repo.issues.values() if state in ("all", i["state"])]
        found.sort(key=lambda each: (each[f"{sort}_at"], each["id"]), reverse=direction == "desc")
        return 200, [self._as_issue(each) for each in found if each["updated_at"] >= since]

    def issues_get(self, number):
        return 200, self._as_issue(self._issue(number))

    def issues_list_events(self, number):
        return 200, self._issue(number)["events"]

    def issues_list_comments(self, number):
        return 200, self._issue(number)["conversation"]

    def issues_create_comment(self, number, body):
        if len(body) > 65536:
            raise Refused(422, "Body is too long (maximum is 65536 characters)")
        return 201, self._repo.comment(self._issue(number), self._by, body)

    def issues_update_comment(self, id, body):
        comment = _one((c for i in self._repo.issues.values() for c in i["conversation"]), id)
        comment["body"] = body
        return 200, comment

    def pulls_list(self, head, state):
        owner = self._repo.name.partition("/")[0]
        found = [p for p in self._repo.pulls if f"{owner}:{p['branch']}" == head]
        return 200, [self._as_pull(pull) for pull in found if pull["state"] == state]

    def pulls_create(self, head, base, title="", body="", draft=False, **_):
        if any((pull["branch"], pull["state"]) == (head, "open") for pull in self._repo.pulls):
            raise Refused(422, "A pull request already exists.")
        if draft and not self._repo.has_drafts:
            raise Refused(422, _NO_DRAFTS)
        return 201, self._as_pull(self._repo.open_pull(self._by, title, body, head, base, draft))

    def pulls_get(self, number):
        return 200, self._as_pull(self._pull(number))

    def pulls_update(self, number, **words):
        self._repo.edit(self._pull(number), self._by, **words)
        return self.pulls_get(number)

    def pulls_merge(self, number, sha, merge_method, commit_title):
        pull = self._pull(number)
        self._server.before_merging()
        if sha != self._repo.head_of(pull):
            raise Refused(409, "Head branch was modified.")
        if pull["draft"]:
            raise Refused(405, "Pull Request is still a draft")
        if pull["state"] != "open" or not self._repo.settings[_ALLOWING[merge_method]]:
            raise Refused(405, "Pull Request is not mergeable")
        if merge_method == "merge" and self._repo.requires_linear_history:
            raise Refused(405, "This branch must not contain merge commits.")
        return 200, {"sha": self._repo.merge(pull, merge_method, commit_title), "merged": True}

    def pulls_list_reviews(self, number):
        return 200, self._pull(number)["reviews"]

    def pulls_list_review_comments(self, number):
        return 200, self._pull(number)["on_lines"]

    def pulls_create_reply_for_review_comment(self, number, id, body):
        pull = self._pull(number)
        first = _one((c for c in pull["on_lines"] if "in_reply_to_id" not in c), id)
        return 201, self._repo.reply(pull, self._by, first, body)

    def pulls_update_review_comment(self, id, body):
        comment = _one((c for pull in self._repo.pulls for c in pull["on_lines"]), id)
        comment["body"] = body
        return 200, comment

    def repos_create_commit_status(self, commit, **status):
        description = status.get("description") or ""
        if len(description) > 140 or any(character > "\uffff" for character in description):
            raise Refused(422, "Description is too long, or has 4-byte Unicode")
        return 201, self._repo.set_status(commit, **status)

    def repos_get_combined_status_for_ref(self, commit):
        found = [status for status in self._repo.statuses if status["sha"] == commit]
        return 200, ("statuses", _latest(found, lambda status: status["context"]))

    def checks_list_for_ref(self, commit, filter):
        found = [run for run in self._repo.check_runs if run["head_sha"] == commit]
        latest = _latest(found, lambda run: (run["check_suite"]["id"], run["name"]))
        return 200, ("check_runs", (latest if filter == "latest" else found)[::-1])

    def actions_list_workflow_runs_for_repo(self, head_sha):
        found = [run for run in self._repo.workflow_runs if run["head_sha"] == head_sha]
        return 200, ("workflow_runs", found[::-1])

    def actions_list_jobs_for_workflow_run(self, id):
        return 200, ("jobs", [run for run in self._repo.check_runs if run.get("run_id") == int(id)])

    def actions_download_job_logs_for_workflow_run(self, id):
        location = self._server.storage.publish(_one(self._repo.check_runs, id)["log"])
        raise Refused(302, "Found", {"Location": location})

    def _issue(self, number):
        if int(number) not in self._repo.issues:
            raise Refused(404, "Not Found")
        return self._repo.issues[int(number)]

    def _pull(self, number):
        if "pull_request" not in self._issue(number):
            raise Refused(404, "Not Found")
        return self._issue(number)

    def _as_issue(self, issue):
        return {**issue, "comments": len(issue["conversation"])}

    def _as_pull(self, pull):
        def side(branch, sha):
            return {"ref": branch, "sha": sha, "repo": {"id": 1}}

        base = side(pull["into"], git(self._repo.bare, "rev-parse", pull["into"]))
        return {**pull, "head": side(pull["branch"], self._repo.head_of(pull)), "base": base}


def run_graphql(repositories, query, variables):
    """The answer, and what in the request or the answer does not fit the schema."""

    def repository(_, owner, name, followRenames):
        issues = repositories[f"{owner}/{name}"].issues
        return {"issue": lambda _, number: _edits_of(issues[number])}

    def drafting(draft):
        def mutate(_, input):
            pulls = ((repo, pull) for repo in repositories.values() for pull in repo.pulls)
            [(repo, pull)] = [
                each for each in pulls if each[1]["node_id"] == input["pullRequestId"]
            ]
            if draft and not repo.has_drafts:
                raise graphql.GraphQLError(_NO_DRAFTS)
            pull["draft"] = draft
            return {}

        return mutate

    root = {
        "repository": repository,
        "convertPullRequestToDraft": drafting(True),
        "markPullRequestReadyForReview": drafting(False),
    }
    result = graphql.graphql_sync(graphql_schema(), query, root, variable_values=variables)
    return result.formatted, [e.message for e in result.errors or () if e.message != _NO_DRAFTS]


def _edits_of(issue):
    def timeline(_, itemTypes, last):
        events = issue["events"] if "RENAMED_TITLE_EVENT" in itemTypes else []
        times = [event["created_at"] for event in events if event["event"] == "renamed"]
        return {
            "nodes": [{"__typename": "RenamedTitleEvent", "createdAt": t} for t in times[-last:]]
        }

    return {"lastEditedAt": issue["edited_at"], "timelineItems": timeline}
