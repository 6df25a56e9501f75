"""Shows evidence in a terminal, the same way for every command."""

from collections.abc import Iterator, Sequence

from crewdock_cli.terminal import one_line, say
from crewdock_cli.watch.narration import Line, check_line
from crewdock_contracts.evidence import Check, Evidence, Review
from crewdock_contracts.findings import Remark
from crewdock_contracts.resources import PullRequest

_MOST_NAMES = 5
_STYLES = {"passed": "green", "failed": "red", "note": "dim"}


def show_missing_work(request: PullRequest) -> None:
    for task in request.tasks:
        if task.status != "merged":
            say((f"It lacks the {task.status} task: {one_line(task.title)}", "yellow"))


def show_evidence(evidence: Evidence, in_full: bool = False) -> None:
    """The headline first. Without `in_full`, a long list of tests is cut."""
    say(("Evidence: ", "bold"), (evidence.headline, _style(evidence.verdict)))
    for line in _lines(evidence, None if in_full else _MOST_NAMES):
        say((f"  {line.text}", line.style))


def _lines(evidence: Evidence, most: int | None) -> Iterator[Line]:
    remarks, tests = evidence.remarks, evidence.tests
    for remark in (remark for remark in remarks if remark.level != "note"):
        yield from _remark(remark, most)
    for title, names in (("Fixed", tests.fixed), ("New, and fail on the old code", tests.proven)):
        yield from [Line(f"{title}:", "green"), *_names(names, most)] if names else []
    for remark in (remark for remark in remarks if remark.level == "note"):
        yield from _remark(remark, most)
    yield from (_check(check) for check in (evidence.head.checks if evidence.head else ()))
    before = (check for check in (evidence.base.checks if evidence.base else ()))
    yield from (_check(check, "before the change: ") for check in before if check.name == "tests")
    for review in evidence.reviews:
        yield from _review(review)


def _remark(remark: Remark, most: int | None) -> Iterator[Line]:
    yield Line(f"{one_line(remark.title)}. {remark.meaning}", _style(remark.level))
    if remark.by:
        did = "waived this" if remark.level == "waived" else "stands by this"
        yield Line(f"  {one_line(remark.by)} {did}: {one_line(remark.reason or '')}", "yellow")
    yield from _names([finding.name for finding in remark.findings if finding.name], most)


def _names(names: Sequence[str], most: int | None) -> Iterator[Line]:
    shown = names[:most]
    yield from (Line(f"  {one_line(name)}") for name in shown)
    if len(names) > len(shown):
        yield Line(f"  and {len(names) - len(shown)} more", "dim")


def _check(check: Check, when: str = "") -> Line:
    command = f": {one_line(check.command)}" if check.command else ""
    return Line(f"{when}{check_line(check)}{command}", _style(check.status))


def _review(review: Review) -> Iterator[Line]:
    yield Line(f"A model's opinion of {one_line(review.task)}: {one_line(review.summary)}", "cyan")
    for comment in review.comments:
        yield Line(f"  {one_line(f'{comment.place}: {comment.text}'.removeprefix(': '))}")


def _style(standing: str | None) -> str:
    return _STYLES.get(standing or "note", "yellow")
