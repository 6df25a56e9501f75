"""Words from a model or a person, as Markdown that a forge shows as mere text. No I/O."""

import re

from crewdock_contracts.limits import KIB
from crewdock_runtime.text import cap

_MARKUP = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)|([\\`<\[~]|^\s*[#=>]|(?<!\w)@(?=\w))", re.MULTILINE)


def as_text(text: str) -> str:
    """They can neither hide the evidence, nor pass for it, nor call on a person."""

    def escaped(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        return "@\u200b" if found[2] == "@" else f"{found[2][:-1]}\\{found[2][-1]}"

    return _MARKUP.sub(escaped, text)


def as_line(text: str) -> str:
    return as_text(" ".join(cap(text, KIB).split()))
