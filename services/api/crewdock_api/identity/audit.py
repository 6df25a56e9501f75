"""Who changed roles, tokens, policy and settings. It outlives the projects that it names."""

from typing import Any

from pydantic_core import to_jsonable_python

from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import AuditRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import Actor


def audit(tx: Tx, type: str, by: Actor, project_id: str | None = None, **payload: Any) -> None:
    content = to_jsonable_python(payload)
    tx.add(AuditRow(id=new_id("aud"), project_id=project_id, type=type, actor=by, payload=content))
