"""What Crewdock's comments on a forge say."""

from crewdock_api.delivery.markdown import as_line, as_text
from crewdock_contracts.events import TaskStatus
from crewdock_contracts.forges import LABEL, MENTION
from crewdock_contracts.limits import KIB
from crewdock_contracts.runs import SessionProgress
from crewdock_runtime.text import cap

_AGAIN = f"To try again, put the label `{LABEL}` on anew, or write a comment with `{MENTION}`."
_ANSWER = f"Answer in a comment with `{MENTION}`."
_LINK = "[The session in Crewdock]"


def on_issue(progress: SessionProgress, result: str | None) -> str:
    """`result` is about the pull request, or else the agent's summary, and is Markdown already."""
    detail = as_line(progress.detail.partition("\n")[0])
    match progress.state:
        case "working":
            return _paragraphs("Crewdock is working on this.", result)
        case "needs_you" if progress.need and progress.need.kind in ("answer", "message"):
            return _paragraphs(as_line(progress.detail), _ANSWER)
        case "needs_you":
            return _paragraphs("This waits for a person in Crewdock.", detail)
        case "stuck":
            return _paragraphs(f"Crewdock is stuck. {detail}", result, _AGAIN)
        case "no_change":
            return _paragraphs(detail, result)
    return result or detail


def on_refusal(why: str) -> str:
    return _paragraphs(f"Crewdock has not started on this. {as_line(why)}", _AGAIN)


def on_pull_request(url: str, status: str, headline: str) -> str:
    if status in ("merged", "closed"):
        return f"{url} was {'merged' if status == 'merged' else 'closed without a merge'}."
    return f"The pull request is {url}." + (f" {as_line(headline)}." if status == "open" else "")


def on_review(status: TaskStatus, detail: str | None, summary: str, commit: str | None) -> str:
    """`commit` is the one that answers it, unless no file was changed."""
    if status == "merged":
        return _paragraphs(summary_of(summary), f"Pushed {commit}." if commit else "No change.")
    if status == "blocked":
        why = as_line((detail or "").partition("\n")[0])
        return _paragraphs(f"Crewdock is stuck on this. {why}", _ANSWER)
    return _paragraphs(f"The agent asks: {as_line(detail or '')}", _ANSWER)


def summary_of(text: str) -> str:
    return as_text(cap(text.strip(), 8 * KIB))


def with_link(text: str, url: str) -> str:
    return _paragraphs(text, f"{_LINK}({url})")


def without_link(text: str) -> str:
    return text.rpartition(_LINK)[0] or text


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
