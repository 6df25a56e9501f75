"""A model's review of work that has passed its gates. Both models are scripted."""

from tests.support.model import Call, Status
from tests.support.work import APP, FILES, at_rest, direct, writes

FIX = writes({"greet.sh": "echo hello\n"})
COMMENT = {"text": "Name whom it greets.", "path": "greet.sh", "line": 1}


async def reviewed(crew):
    project = await crew.project(FILES, [APP], review=True)
    await at_rest(await direct(project, "Say hello, please."))
    [request] = await project.items("/pull-requests")
    return request


async def test_comments_go_back_once_and_stand_on_the_pull_request_as_an_opinion(crew):
    crew.model.script("dev-app", FIX, writes({"greet.sh": "echo hello you\n"}))
    opinion = {"summary": "One thing.", "comments": [COMMENT]}
    crew.model.script("reviewer", Call("submit_review", opinion))

    request = await reviewed(crew)

    assert [asked.agent for asked in crew.model.requests] == ["dev-app", "reviewer", "dev-app"]
    _, reading, mending = crew.model.requests
    assert all(text in reading.user_texts[0] for text in ("Say hello, please.", "+echo hello"))
    assert not reading.calls
    assert set(reading.tools) == {"list_files", "search", "read_file", "submit_review"}
    assert "greet.sh:1: Name whom it greets." in mending.last_user_text
    assert request["evidence"]["verdict"] == "passed"
    assert "Name whom it greets." in request["body"]


async def test_a_review_that_fails_holds_nothing_up(crew):
    crew.model.script("dev-app", FIX)
    crew.model.script("reviewer", Status(401))

    evidence = (await reviewed(crew))["evidence"]

    assert evidence["verdict"] == "passed"
    assert evidence["reviews"][0]["summary"].startswith("There is no review.")
