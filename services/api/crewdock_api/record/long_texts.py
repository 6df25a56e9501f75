"""A long text is stored once in a session, however many payloads hold it.

A file that an agent writes is in the model's reply, the tool call, the action and its effect. Each
is stored with "" in the file's place, and with a list under `$apart` of what belongs where.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncSession

from crewdock_api.record.tables import Json, LongTextRow
from crewdock_contracts.limits import KIB

LONG_CHARACTERS = 64 * KIB
_APART = "$apart"

_Path = tuple[str | int, ...]
_Piece = str | dict[str, Any]
"""Text as it stands, or a stored text: its `digest`, its `size`, and whether it is `quoted`."""
_QUOTINGS = {"as_utf8": False, "as_ascii": True}


def has_any(payload: Json) -> bool:
    """Every step asks this, so it is a plain loop that builds no paths."""
    values = list(payload.values())
    for value in values:
        if isinstance(value, str):
            if len(value) > LONG_CHARACTERS:
                return True
        elif isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
    return _APART in payload


def size_apart(payload: Json) -> int:
    """How much a stored payload grows by when it is made whole."""
    pieces = (piece for _, pieces in payload.get(_APART, ()) for piece in pieces)
    return sum(piece["size"] for piece in pieces if isinstance(piece, dict))


async def set_apart(sql: AsyncSession, session_id: str, payload: Json) -> Json:
    """Stores its long texts, and gives what to store in its place."""
    if not has_any(payload):
        return payload
    slim, places = {key: value for key, value in payload.items() if key != _APART}, []
    for path, text in list(_long_in(slim)):
        pieces: list[_Piece] = [
            await _store(sql, session_id, *piece) if isinstance(piece, tuple) else piece
            for piece in _split(text)
        ]
        slim = _replaced(slim, path, "")
        places.append([list(path), pieces])
    return {**slim, _APART: places} if places else slim


async def made_whole(sql: AsyncSession, session_id: str, stored: Json) -> Json:
    if _APART not in stored:
        return stored
    payload = {key: value for key, value in stored.items() if key != _APART}
    for path, pieces in stored[_APART]:
        text = "".join([await _read(sql, session_id, piece) for piece in pieces])
        payload = _replaced(payload, path, text)
    return payload


def _long_in(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, str):
                yield from _long_in(item, (*path, key))
            elif len(item) > LONG_CHARACTERS:
                yield (*path, key), item


def _replaced(value: Any, path: Sequence[str | int], text: str) -> Any:
    if not path:
        return text
    copy = value.copy()
    copy[path[0]] = _replaced(value[path[0]], path[1:], text)
    return copy


def _split(text: str) -> list[str | tuple[str, str | None]]:
    """A reply keeps a call's arguments as the model spelled them: JSON, with the file quoted."""
    try:
        inner = [each for _, each in _long_in(from_json(text))] if text[0] == "{" else []
    except ValueError:
        inner = []
    for quoting in _QUOTINGS if inner else ():
        pieces, rest = list[str | tuple[str, str | None]](), text
        for each in inner:
            before, found, rest = rest.partition(_quoted(each, quoting))
            pieces += [before, (each, quoting)]
        if found and sum(len(p) for p in (*pieces, rest) if isinstance(p, str)) <= LONG_CHARACTERS:
            return [*pieces, rest]
    return [(text, None)]


def _quoted(text: str, quoting: str | None) -> str:
    return json.dumps(text, ensure_ascii=_QUOTINGS[quoting]) if quoting else text


async def _store(sql: AsyncSession, session_id: str, text: str, quoting: str | None) -> _Piece:
    encoded = text.encode()
    key = {"session_id": session_id, "digest": hashlib.sha256(encoded).hexdigest()}
    piece = {"digest": key["digest"], "size": len(encoded), "quoted": quoting}
    del encoded
    if not await sql.scalar(sa.select(LongTextRow.digest).filter_by(**key)):
        dialect = sqlite if sql.get_bind().dialect.name == "sqlite" else postgresql
        await sql.execute(
            dialect.insert(LongTextRow).on_conflict_do_nothing(), key | {"text": text}
        )
    return piece


async def _read(sql: AsyncSession, session_id: str, piece: _Piece) -> str:
    if isinstance(piece, str):
        return piece
    query = sa.select(LongTextRow.text).filter_by(session_id=session_id, digest=piece["digest"])
    return _quoted((await sql.scalars(query)).one(), piece["quoted"])
