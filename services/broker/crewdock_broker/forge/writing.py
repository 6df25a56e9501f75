"""What Crewdock does on a forge. Each attempt looks first, since an answer can be lost."""

from collections.abc import Sequence
from contextlib import suppress

import stamina

from crewdock_broker.forge.failures import ForgeBusy, NotAllowed
from crewdock_broker.forge.protocol import Adapter, Outcome, PullRequest, Remark
from crewdock_broker.forge.words import key_in, marked
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import (
    CommentPosted,
    Merge,
    OpenPullRequest,
    PostComment,
    PostStatus,
)
from crewdock_runtime.text import cap, clean, mask

_BODY_BYTES = 60_000  # GitHub refuses more than 65,536 characters.
_OUTCOMES: dict[str, Outcome] = {"passed": "success", "failed": "failure"}

_patiently = stamina.retry(on=ForgeBusy, attempts=None, timeout=30, wait_initial=0.3, wait_max=3)


@_patiently
def open_pull(forge: Adapter, effect: OpenPullRequest, into: str) -> PullRequest:
    title, body = mask(clean(effect.title)), cap(effect.body, _BODY_BYTES)
    pull = forge.find_pull(effect.branch, into)
    if pull is None:
        return forge.open_pull(effect.branch, into, title, body, bool(effect.draft))
    forge.update_pull(pull, title, body, pull.draft if effect.draft is None else effect.draft)
    return pull


@_patiently
def merge(forge: Adapter, effect: Merge, number: int, commit: str) -> None:
    pull = forge.pull(number)
    if pull.into != effect.into:
        raise EffectFailed(f"{pull.url} now goes into {pull.into}, not {effect.into}.")
    if pull.head != commit:
        raise EffectFailed(
            f"{pull.url} is now at {pull.head[:12]}, but {commit[:12]} is the commit "
            "that was approved. Crewdock merged nothing."
        )
    if pull.state == "open" and pull.draft:
        forge.mark_ready(pull)
    if pull.state != "merged":
        _merge(forge, number, commit, mask(clean(effect.message)).strip().partition("\n")[0])


@_patiently
def post_comment(forge: Adapter, effect: PostComment) -> CommentPosted:
    text = marked(effect.key, cap(effect.text, _BODY_BYTES))
    on_lines = forge.line_remarks(effect.number) if effect.thread else []
    earlier = _own(forge, effect.key, [*on_lines, *forge.remarks(effect.number)])
    if earlier and earlier.text.strip() != text.strip():
        forge.rewrite(earlier, text)
    return CommentPosted(url=(earlier or _add(forge, effect, on_lines, text)).url)


@_patiently
def post_status(forge: Adapter, effect: PostStatus) -> None:
    outcome = _OUTCOMES.get(effect.verdict, "undecided")
    forge.set_status(effect.commit, outcome, mask(clean(effect.description)), effect.url)


def _merge(forge: Adapter, number: int, commit: str, title: str) -> None:
    """A branch's rules, such as linear history, can forbid what the repository allows."""
    *preferred, last = forge.merge_methods()
    for method in preferred:
        with suppress(NotAllowed):
            return forge.merge(number, commit, method, title)
    return forge.merge(number, commit, last, title)


def _own(forge: Adapter, key: str, remarks: Sequence[Remark]) -> Remark | None:
    """Anybody can copy the marker into a comment of theirs."""
    candidates = [remark for remark in remarks if key_in(remark.text) == key]
    login = forge.own_login() if candidates else None
    return next((remark for remark in candidates if remark.by == login), None)


def _add(forge: Adapter, effect: PostComment, on_lines: Sequence[Remark], text: str) -> Remark:
    """An answer whose thread is gone, or takes no reply, goes into the conversation."""
    lines = (remark.line for remark in on_lines if remark.line)
    line = next((line for line in lines if line.thread == effect.thread), None)
    reply = forge.reply(effect.number, line, text) if line else None
    return reply or forge.add_remark(effect.number, text)
