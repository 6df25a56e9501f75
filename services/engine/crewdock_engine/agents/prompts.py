"""Puts a system prompt together from files."""

from importlib.resources import files


def prompt(package: str, *shared: str) -> str:
    """The agent's own `prompt.md`, the shared pages that it names, and the whole team's page."""
    pages = [files(package) / "prompt.md", *(files(__package__) / n for n in (*shared, "team.md"))]
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)
