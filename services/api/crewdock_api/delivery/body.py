"""A pull request's body, which on a forge is all that a reviewer sees of the gates. No I/O."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from crewdock_api.delivery import rules
from crewdock_api.delivery.markdown import as_line, as_text
from crewdock_contracts.evidence import Evidence, GateReport, Review
from crewdock_contracts.findings import Remark
from crewdock_contracts.limits import KIB
from crewdock_runtime.text import cap

_MOST_NAMES = 20
_PART_BYTES = 15 * KIB
"""A body has four parts, and GitHub takes 65,536 characters."""
_HEADING = re.compile(r"(?m)^(?=#{1,6} )")
_FOR_THE_CHANGE = re.compile(r"(?i)^#+ (?!.*(type|kind|check))(.*\b(summary|descri|what|changes))")
_FOR_THE_TESTS = re.compile(r"(?i)^#+ .*\b(test|verif|valid|evidence)")


def body_of(
    evidence: Evidence,
    tasks: Sequence[tuple[str, str]],
    assumptions: Sequence[str] = (),
    template: str | None = None,
    closes: int | None = None,
    cancelled: Sequence[str] = (),
) -> str:
    """`tasks` has each one's title and summary. The headline and its reasons precede a template."""
    attention = (_remark(remark) for remark in evidence.remarks if remark.level != "note")
    lacking = _listed("Cancelled, and not in this change:", [as_line(each) for each in cancelled])
    lead = _part(f"**{as_text(evidence.headline)}**", *attention, lacking)
    done = "\n".join(f"- {as_line(title)}: {_below(summary)}".strip() for title, summary in tasks)
    assumed = _listed("Assumed without asking:", [as_line(each) for each in assumptions])
    change, tests = (
        _part(done, assumed),
        _part(*_details(evidence), *map(_review, evidence.reviews)),
    )
    rest = _in_template(cap(template or "", _PART_BYTES), change, tests)
    return "\n\n".join([lead, *([f"Closes #{closes}"] if closes else []), *rest])


def _in_template(template: str, change: str, tests: str) -> list[str]:
    """Each goes at the end of the section that asks for it. No box is ticked in a person's name."""
    sections = [section.strip() for section in _HEADING.split(template) if section.strip()]
    places = [
        next((n for n, section in enumerate(sections) if _asks(heading, section)), None)
        for heading in (_FOR_THE_CHANGE, _FOR_THE_TESTS)
    ]
    for place, text in zip(places, (change, tests), strict=True):
        if place is not None:
            sections[place] += f"\n\n{text}"
    before = [change] if places[0] is None else []
    return [*before, *sections, *([f"## Evidence\n\n{tests}"] if places[1] is None else [])]


def _asks(heading: re.Pattern[str], section: str) -> bool:
    """Not if its heading or its end is inside a comment, where the text would be hidden."""
    return bool(heading.match(section)) and section.count("<!--") == section.count("-->")


def _details(evidence: Evidence) -> Iterator[str]:
    tests, proven = evidence.tests, set(evidence.tests.proven)
    yield _names("Fixed (they failed on the base):", tests.fixed)
    yield _names("New and proven (they fail on the old code):", tests.proven)
    yield _names("New, and not proven:", [name for name in tests.added if name not in proven])
    yield from (_remark(remark) for remark in evidence.remarks if remark.level == "note")
    yield _checks("After the change", evidence.head)
    yield _checks("Before it", evidence.base)
    in_force = {(remark.by, remark.reason) for remark in evidence.remarks}
    for waiver in evidence.waivers:
        if (by := waiver.author or waiver.by, waiver.reason) not in in_force:
            yield f"{as_line(by)} waived a gate at {waiver.commit[:12]}: {as_line(waiver.reason)}"
    yield f"Model cost: ${evidence.cost_usd:.2f}"


def _remark(remark: Remark) -> str:
    level = "" if remark.level == "note" else f"{remark.level.capitalize()}: "
    about = f"{level}{as_line(remark.title)}. {remark.meaning}"
    if remark.by:
        did = "waived this" if remark.level == "waived" else "stands by this"
        about += f" {as_line(remark.by)} {did}: “{as_line(remark.reason or '')}”"
    if remark.kind in ("edited", "left_out"):
        items = [f"{as_line(f.name)}: {f.detail}" for f in remark.findings]
    else:
        items = [
            _code(f.name) + (f" in {as_line(f.module)}" if f.module else "")
            for f in remark.findings
            if f.name
        ]
    return _listed(about, items) or about


def _checks(when: str, report: GateReport | None) -> str:
    if report is None:
        return ""
    lines = [f"{as_line(rules.name_of(c))}: {c.status.replace('_', ' ')}" for c in report.checks]
    return _listed(f"{when}, at {report.commit[:12]}:", lines)


def _review(review: Review) -> str:
    about = (
        f"A model's opinion of “{as_line(review.task)}” at {review.commit[:12]}, which is no gate: "
        f"{as_line(review.summary)}"
    )
    comments = [
        f"{_code(c.place)}: {_below(c.text)}" if c.place else _below(c.text)
        for c in review.comments
    ]
    answer = f"\n\nThe agent then reported: “{as_line(review.answer)}”" if review.answer else ""
    return (_listed(about, comments) or about) + answer


def _part(*paragraphs: str) -> str:
    """Cut between lines, so that no quotation is left open."""
    kept: list[str] = []
    room = _PART_BYTES
    for paragraph in filter(None, paragraphs):
        lines = paragraph.split("\n")
        for count, line in enumerate(lines):
            if (room := room - len(line) - 2) < 0:
                return "\n\n".join([*kept, "\n".join(lines[:count]), "The rest is in Crewdock."])
        kept.append(paragraph)
    return "\n\n".join(kept)


def _names(title: str, names: Sequence[str]) -> str:
    return _listed(title, [_code(name) for name in names])


def _listed(title: str, items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_NAMES} more"] if items[_MOST_NAMES:] else []
    return "\n".join([title, *(f"- {i}" for i in [*items[:_MOST_NAMES], *more])]) if items else ""


def _below(text: str) -> str:
    """For the rest of a list's item."""
    return indent(as_text(cap(text.strip(), 2 * KIB)), "  ").lstrip()


def _code(name: str) -> str:
    return f"`{' '.join(name.replace('`', chr(39)).split())}`"
