"""A project's `allow`, `ask` and `deny` lists."""

import glob
import posixpath
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from crewdock_api.policy.rules.ceilings import ceilings_of
from crewdock_api.policy.rules.patterns import (
    EXACT,
    BadPattern,
    Pattern,
    is_outside,
    name_of,
    read_pattern,
    trimmed,
)
from crewdock_api.policy.rules.shell import Line, read_line, shown
from crewdock_contracts.policy import ActionType, AllowRule, Permissions, Situation, Verdict


class BadPermissions(ValueError):
    """Names the key, the index, the pattern and the cause."""


class NotAllowable(ValueError):
    """No `allow` rule could, or should, cover this proposal."""


class Finding(NamedTuple):
    verdict: Verdict | None
    """None leaves the verdict as it was."""
    text: str


_NO_MATCH = Finding(None, "No pattern matches.")


def check_permissions(permissions: Permissions) -> None:
    for key in ("allow", "ask", "deny"):
        _compile(key, tuple(getattr(permissions, key)))


def consult(situation: Situation, permissions: Permissions) -> Finding:
    """`deny`, then `ask`, then `allow`."""
    deny, ask, allow = (
        _compile(key, tuple(getattr(permissions, key))).get(situation.action_type, ())
        for key in ("deny", "ask", "allow")
    )
    if situation.action_type == "terminal":
        return _consult_on_line(situation.command or "", deny, ask, allow)
    if pattern := next((p for p in deny if _catches(p, situation)), None):
        return Finding("deny", f"The deny pattern {shown(pattern.text)} matches.")
    if pattern := next((p for p in ask if _catches(p, situation)), None):
        return Finding("require_approval", f"The ask pattern {shown(pattern.text)} matches.")
    if pattern := next((p for p in allow if _covers(p, situation)), None):
        return Finding("auto_approve", f"The allow pattern {shown(pattern.text)} matches.")
    return _NO_MATCH


def narrowest_rule(situation: Situation) -> AllowRule:
    """The `allow` pattern that covers this proposal, and as little else as a pattern can."""
    if ceiling := next(ceilings_of(situation), None):
        raise NotAllowable(ceiling)
    rule = _rule_for(situation)
    try:
        covered = consult(situation, Permissions(allow=[rule.pattern])).verdict == "auto_approve"
    except BadPermissions:
        covered = False
    if not covered:
        raise NotAllowable("No pattern can name exactly this action.")
    return rule


@lru_cache(maxsize=1024)
def _compile(key: str, texts: tuple[str, ...]) -> dict[ActionType, list[Pattern]]:
    patterns: dict[ActionType, list[Pattern]] = {}
    for index, text in enumerate(texts):
        try:
            pattern = read_pattern(text)
            if pattern.line and key != "allow":
                raise BadPattern(f"one more space would get past it; in {key}, use Terminal")
        except BadPattern as error:
            raise BadPermissions(f"{key}[{index}]: {shown(text, 200)}: {error}") from None
        patterns.setdefault(pattern.action_type, []).append(pattern)
    return patterns


def _catches(pattern: Pattern, situation: Situation) -> bool:
    if situation.action_type == "write_file":
        return pattern.catches_path(situation.path or "")
    return _matches(pattern, situation)


def _covers(pattern: Pattern, situation: Situation) -> bool:
    if situation.action_type == "write_file":
        path = posixpath.normpath(situation.path or "")
        return not is_outside(path) and pattern.matches_name(path)
    return _matches(pattern, situation)


def _matches(pattern: Pattern, situation: Situation) -> bool:
    if situation.action_type == "mcp_call":
        return pattern.matches_tool(situation.tool or "")
    return pattern.matches_name(_branch(situation))


def _branch(situation: Situation) -> str:
    return (situation.branch or "").removeprefix("refs/heads/")


def _consult_on_line(
    command: str, deny: Sequence[Pattern], ask: Sequence[Pattern], allow: Sequence[Pattern]
) -> Finding:
    line = read_line(command)
    if text := _caught(line, deny, "yes"):
        return Finding("deny", f"The deny pattern {text}.")
    if text := _caught(line, ask, "yes") or _caught(line, ask, "maybe"):
        return Finding("require_approval", f"The ask pattern {text}.")
    if text := _caught(line, deny, "maybe"):
        return Finding("require_approval", f"The deny pattern {text}.")
    return _allowed(command, line, allow) if allow else _NO_MATCH


def _caught(line: Line, patterns: Sequence[Pattern], certainty: str) -> str | None:
    for pattern in patterns:
        if not pattern.parts:
            return f"{shown(pattern.text)} matches every command"
        for words in line.seen:
            if pattern.catches(words) == certainty:
                verb = "matches" if certainty == "yes" else "may match the computed words of"
                return f"{shown(pattern.text)} {verb} {shown(words)}"
    return None


def _allowed(command: str, line: Line, allow: Sequence[Pattern]) -> Finding:
    if gap := _beyond_allow(line):
        return Finding(None, gap)
    if exact := next((pattern for pattern in allow if pattern.line == trimmed(command)), None):
        return Finding("auto_approve", f"The allow pattern {shown(exact.text)} matches.")
    used: dict[str, None] = {}
    for words in line.written:
        pattern = next((pattern for pattern in allow if pattern.covers(words)), None)
        if pattern is None:
            return Finding(None, f"No pattern matches {shown(words)}.")
        used[pattern.text] = None
    names = ", ".join(shown(text) for text in list(used)[:5]) + ", …" * (len(used) > 5)
    return Finding("auto_approve", f"Every command is allowed, by {names}.")


def _beyond_allow(line: Line) -> str | None:
    if line.doubt:
        return "No allow pattern covers a line that cannot be read in full."
    if line.outside is not None:
        return (
            f"No allow pattern covers a redirection to {shown(line.outside)},"
            " which may be outside the workspace."
        )
    return None if line.written else "The line holds no command for a pattern to match."


def _rule_for(situation: Situation) -> AllowRule:
    name, argument, covers = name_of(situation.action_type), "", "every action of this type"
    match situation.action_type:
        case "propose_execution_plan":
            raise NotAllowable("A rule for this plan would approve every later plan unseen.")
        case "terminal":
            name, argument = EXACT, _whole_line(situation.command or "")
            covers = "this very command line, and nothing longer"
        case "write_file":
            argument = _literal_glob(posixpath.normpath(situation.path or ""))
            covers = "every write to this file, whatever the content"
        case "mcp_call":
            argument = glob.escape(situation.tool or "")
            covers = "every call of this tool, whatever the arguments"
        case "git_merge":
            argument, covers = _literal_glob(_branch(situation)), "every merge into this branch"
    return AllowRule(pattern=f"{name}({argument})", covers=covers)


def _whole_line(command: str) -> str:
    line = read_line(command)
    if gap := _beyond_allow(line):
        raise NotAllowable(gap)
    if words := next((w for w in line.written if any(word.computed for word in w)), None):
        raise NotAllowable(
            f"{shown(words)} has a computed argument, so a rule for it would allow any value."
            " Add a pattern to the permissions if that is what you want."
        )
    if len(trimmed(command).splitlines()) > 1:
        raise NotAllowable("A rule is one line, and this command has several.")
    return trimmed(command)


def _literal_glob(name: str) -> str:
    if name in ("", ".") or is_outside(name):
        raise NotAllowable(f"No allow pattern covers {shown(name)}: it is not inside the checkout.")
    return glob.escape(name)
