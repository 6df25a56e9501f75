"""`crewdock eval` on real services, Docker and git. The model is scripted."""

import asyncio
import json
import signal

from swebench.harness.utils import get_predictions_from_file, load_swebench_dataset

from tests.e2e.cli.harness import git
from tests.e2e.evaluation.conftest import ADD, HALF, TEST_ADD, TWICE, WRONG_HALF
from tests.support import images
from tests.support.model import Call, Hold, Reply, Status, Usage

DONE = Call("report_done", {"summary": "Done."})
PLAN = Call(
    "propose_execution_plan",
    {"tasks": [{"title": "Do it", "module": "calc", "description": "All."}]},
)
SEARCH = (
    "git tag; git log --all --reflog -p; git cat-file --batch-all-objects --batch; "
    "grep -rsI -e ANSWER_ -e hidden_ /workspace /home /tmp /opt /testbed/; env"
)


def is_about_half(asked):
    return "fraction" in asked.user_texts[0]


def writing(files):
    calls = [Call("write_file", {"path": path, "content": text}) for path, text in files.items()]
    return Reply(calls=[*calls, DONE], usage=Usage(10, 1000))


def solves(asked):
    if asked.agent.startswith("dev-") and asked.agent != "dev-lead":
        return writing({"calc.py": ADD + HALF + TWICE * (not is_about_half(asked))})
    return PLAN if asked.agent == "dev-lead" and not asked.results else None


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def outcomes(folder):
    return [row["outcome"] for row in report_in(folder)["tasks"]]


async def test_mining_proves_two_tasks_and_says_why_it_left_out_each_other_commit(mined, history):
    file, said = mined

    twice, half = load_swebench_dataset(str(file))

    assert json.loads(twice["FAIL_TO_PASS"]) == ["tests.test_twice::test_hidden_twice"]
    assert len(json.loads(twice["PASS_TO_PASS"])) == 3
    assert half["problem_statement"] == "Keep the fraction of a half"
    assert (half["repo"], half["base_commit"]) == (str(history), git(history, "rev-parse", "v0^{}"))
    assert ("test_hidden" in half["patch"], "ANSWER" in half["test_patch"]) == (False, False)
    for line in (
        "Tidy: left out. Its tests pass without its change too.",
        "Test more: left out. It changes no code.",
        "Describe it: left out. It changes no test file.",
        "Begin: left out. It has no parent.",
    ):
        assert line in said
    assert git(history, "branch", "--format=%(refname)") == "refs/heads/main"
    assert not list((file.parent / "data").iterdir())


async def test_the_true_patch_resolves_all_and_a_search_for_the_answer_finds_nothing(
    cli, mined, model, tmp_path
):
    right, idle, (file, _) = tmp_path / "right", tmp_path / "idle", mined
    model.answers(solves)
    assert "Resolved 2 of 2" in await cli.ok("eval", "run", file, "--out", right, "--team")

    model.requests.clear()
    model.answers(lambda asked: DONE if asked.results else Call("terminal", {"command": SEARCH}))
    await cli.ok("eval", "run", file, "--out", idle)

    expected = {"total": 2, "resolved": 2, "false_done": 0, "interval": [0.3424, 1.0]}
    assert expected.items() <= report_in(right).items()
    assert report_in(right)["cost_usd"] >= 2
    assert (outcomes(idle), report_in(idle)["false_done"]) == (["unresolved"] * 2, 0)
    for asked in (asked for asked in model.requests if asked.results):
        found, is_half = asked.results[0].text, is_about_half(asked)
        later = ("ANSWER_ONE", "hidden_half", "v1\n") * is_half + ("ANSWER_TWO", "hidden_twice")
        assert "v0\n" in found
        assert not [word for word in (*later, "v5\n") if word in f"{found}{asked.user_texts}"]
    predictions = get_predictions_from_file(str(right / "predictions.jsonl"), str(file), "test")
    assert ["ANSWER_" in each["model_patch"] for each in predictions] == [True, True]
    compared = json.loads(await cli.ok("eval", "compare", right, idle, "--json"))
    assert (len(compared["only_first"]), compared["only_second"]) == (2, [])
    assert "would differ as much 50% of the time" in await cli.ok("eval", "compare", right, idle)
    assert not list(cli.home.iterdir())


async def test_a_false_done_is_told_from_a_broken_task_and_from_an_outage(
    cli, mined, model, tmp_path
):
    twice, half = map(json.loads, mined[0].read_text().splitlines())
    broken = half | {"instance_id": "broken", "FAIL_TO_PASS": ["tests/test_calc.py::test_absent"]}
    file, out = tmp_path / "tasks.jsonl", tmp_path / "out"
    file.write_text("\n".join(map(json.dumps, [half, broken, twice])))
    own_test = f"{TEST_ADD}\n\ndef test_hidden_half():\n    pass\n"
    wrong = writing({"calc.py": f"{ADD}{WRONG_HALF}# Fixed.\n", "tests/test_calc.py": own_test})
    model.answers(lambda asked: wrong if is_about_half(asked) else Status(503))

    ended = await cli("eval", "run", file, "--out", out, "--jobs", 3)

    assert (ended.code, outcomes(out)) == (1, ["unresolved", "environment", "environment"])
    first, second, third = report_in(out)["tasks"]
    assert (first["false_done"], first["failed_tests"]) == (True, json.loads(half["FAIL_TO_PASS"]))
    assert "own patch fails 1 hidden tests" in second["detail"]
    assert "HTTP 503" in third["detail"]
    assert "Resolved 0 of 1" in ended.output


async def test_a_right_change_that_its_gate_blocks_is_judged_and_counted_apart(
    cli, mined, model, tmp_path
):
    (tmp_path / "tasks.jsonl").write_text(mined[0].read_text().splitlines()[1])
    outdated = {"calc.py": ADD + HALF, "tests/test_old.py": "def test_old():\n    assert False\n"}
    model.script("dev-calc", writing(outdated), Call("report_blocked", {"reason": "A test."}))

    said = await cli.ok("eval", "run", tmp_path / "tasks.jsonl", "--out", tmp_path / "out")

    assert "Resolved 1 of 1" in said
    assert "False done: 0. Resolved but stuck: 1." in said


async def test_it_goes_on_after_an_interruption_a_refused_key_and_a_spent_budget(
    cli, mined, model, tmp_path
):
    out = tmp_path / "out"
    run, held = ("eval", "run", mined[0], "--out", out, "--jobs", 1), Hold()
    model.script("dev-calc", Call("read_file", {"path": "calc.py"}), held)
    model.fails_with(401)
    running = await cli.start(*run)
    await asyncio.wait_for(held.reached.wait(), 120)
    running.process.send_signal(signal.SIGINT)
    assert "The same command goes on" in (await running.ended()).output

    assert "Check OPENAI_API_KEY" in (await cli(*run)).output
    model.answers(solves)
    assert "The budget is spent" in (await cli(*run, "--budget", 0.5)).output
    assert outcomes(out)[1] == "not_run"
    await cli.ok(*run, "--budget", 5)

    assert outcomes(out) == ["resolved"] * 2
    assert [row["calls"] for row in report_in(out)["tasks"]] == [2, 1]
    assert "Choose another --out" in (await cli(*run, "--team")).output


async def test_a_task_with_its_own_image_and_script_is_graded_by_swe_bench(
    cli, mined, history, model, docker_client, tmp_path
):
    """The image is a stand-in with SWE-bench's layout, and has the later commits in its .git."""
    half = json.loads(mined[0].read_text().splitlines()[1])
    (history.parent / "Dockerfile").write_text(
        f"FROM {images.PYTHON}\nCOPY calc /testbed\nWORKDIR /testbed\n"
        "RUN rm crewdock.yaml && git -c safe.directory=* checkout -q v0 && touch built.py\n"
    )
    image, _ = await asyncio.to_thread(
        docker_client.images.build, path=str(history.parent), tag="crewdock-test/swe:1", rm=True
    )
    script = (
        "#!/bin/bash\nset -uxo pipefail\ncd /testbed\n"
        f"git checkout {half['base_commit']} tests/test_calc.py\n"
        f"git apply -v - <<'END'\n{half['test_patch']}END\n"
        "head -c 400000 /dev/urandom | base64\n: '>>>>> Start Test Output'\n"
        "python -c 'import built' && python -m pytest -rA tests\n: '>>>>> End Test Output'\n"
    )
    del half["architecture"]
    task = half | {
        "repo": "example/calc",
        "image": "crewdock-test/swe:1",
        "eval_script": script,
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        "FAIL_TO_PASS": ["tests/test_calc.py::test_hidden_half"],
        "PASS_TO_PASS": ["tests/test_calc.py::test_add"],
    }
    other = task | {"instance_id": "other", "problem_statement": "Do it otherwise."}
    (tmp_path / "tasks.json").write_text(json.dumps([task, other]))

    def answer(asked):
        if not asked.results:
            return Call("terminal", {"command": SEARCH})
        return writing({"calc.py": ADD + (HALF if is_about_half(asked) else "")})

    model.answers(answer)
    try:
        await cli.ok("eval", "run", tmp_path / "tasks.json", "--out", tmp_path / "out")
    finally:
        docker_client.images.remove(image.id, force=True)

    right, wrong = report_in(tmp_path / "out")["tasks"]
    assert (right["outcome"], wrong["failed_tests"]) == ("resolved", task["FAIL_TO_PASS"])
    assert not [r for asked in model.requests for r in asked.results if "ANSWER_ONE" in r.text]
    assert "built.py" not in (tmp_path / "out" / "predictions.jsonl").read_text()
