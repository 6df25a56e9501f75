"""Takes a job of Gitea Actions over the runners' protocol, and reports that it failed."""

from datetime import UTC, datetime

import httpx

from tests.support.gitea import OWNER
from tests.support.waiting import until

WORKFLOW = "name: CI\non: push\njobs:\n  test:\n    runs-on: any\n    steps:\n      - run: make\n"


def fail_next_job(forge, repo, log):
    with httpx.Client(base_url=f"{forge.url}/api/actions/runner.v1.RunnerService") as client:

        def call(method, **body):
            return client.post(method, json=body).raise_for_status().json()

        token = repo.ask("POST", "actions/runners/registration-token", OWNER)["token"]
        runner = call("Register", name="runner", token=token, labels=["any"])["runner"]
        client.headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})
        task = until(lambda: call("FetchTask").get("task"), "a job")["id"]
        now = f"{datetime.now(UTC):%FT%TZ}"
        rows = [{"time": now, "content": line} for line in log.splitlines()]
        call("UpdateLog", taskId=task, rows=rows, noMore=True)
        call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": now})
