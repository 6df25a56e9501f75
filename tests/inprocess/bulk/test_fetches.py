"""A repository that is larger than a piece, served to real git."""

import base64
import random

import pytest

from crewdock_broker.repository.fetches import PIECE_BYTES
from crewdock_contracts.errors import Refusal
from crewdock_contracts.subjects import UPLOAD_PACK
from tests.support.crew import ok
from tests.support.waiting import eventually
from tests.support.work import clone

NOISE = random.Random(0).randbytes(3 * PIECE_BYTES)


@pytest.fixture
async def project(crew):
    project = await crew.project(files={"noise.bin": NOISE})
    project.head = ok(await project.post("/repository"))["head"]
    return project


def wanting(project):
    return f"0032want {project.head}\n00000009done\n".encode()


async def test_a_clone_comes_in_pieces_and_is_whole(crew, project, tmp_path):
    sizes = []

    async def note(asked, handler):
        pack = await handler(asked)
        sizes.append(len(base64.b64decode(pack.body_base64)))
        return pack

    with crew.stack.exchange.intercepting(UPLOAD_PACK, note):
        folder = await clone(crew, project, tmp_path / "clone")

    assert (folder / "noise.bin").read_bytes() == NOISE
    assert max(sizes) <= PIECE_BYTES < len(NOISE) < sum(sizes)


async def test_a_broker_that_knows_no_pieces_still_serves_a_clone(crew, project, tmp_path):
    async def as_released(asked, handler):
        pack = await handler(asked.model_copy(update={"fetch_id": None}))
        assert pack.model_dump().keys() == {"body_base64"}
        return pack

    with crew.stack.exchange.intercepting(UPLOAD_PACK, as_released):
        folder = await clone(crew, project, tmp_path / "clone")

    assert (folder / "noise.bin").read_bytes() == NOISE


async def test_a_client_that_leaves_ends_the_fetch_on_the_broker(crew, project):
    afterwards = []

    async def never_ending(asked, handler):
        if asked.piece and not asked.abandon:
            return pack_of[0]
        pack_of.append(await handler(asked))
        if asked.abandon:
            with pytest.raises(Refusal) as refused:
                await handler(asked.model_copy(update={"abandon": False, "piece": 1}))
            afterwards.append(refused.value.code)
        return pack_of[-1]

    pack_of, path = [], f"{project.path}/git/git-upload-pack"
    with crew.stack.exchange.intercepting(UPLOAD_PACK, never_ending):
        async with (
            crew.stack.client(crew.stack.token, crew.stack.url) as http,
            http.stream("POST", path, content=wanting(project)) as answer,
        ):
            assert answer.status_code == 200
        assert await eventually(lambda: afterwards, "the fetch to be abandoned") == ["not_found"]


async def test_a_fetch_that_the_broker_forgets_fails_in_git(crew, project, tmp_path):
    async def forgetful(asked, handler):
        return await handler(asked.model_copy(update={"piece": 2 * asked.piece}))

    with (
        crew.stack.exchange.intercepting(UPLOAD_PACK, forgetful),
        pytest.raises(Exception, match="exit status 128"),
    ):
        await clone(crew, project, tmp_path / "clone")

    assert not (tmp_path / "clone").exists()


async def test_a_request_that_git_refuses_is_told_why(crew, project):
    answer = await crew.http.post(f"{project.path}/git/git-upload-pack", content=b"nonsense")

    assert answer.status_code == 422
    assert "bad line length" in answer.text
