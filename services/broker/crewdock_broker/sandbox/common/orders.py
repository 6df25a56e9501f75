"""A command as a shell that already runs reads it from its input."""

import re
import shlex
from collections.abc import Mapping, Sequence

_NOT_PLAIN = re.compile(rb"[^ -\[\]-~]")


def order_of(argv: Sequence[str], variables: Mapping[str, str], has_input: bool) -> bytes:
    """One line of ASCII, which any shell's `read` takes as it is. Half a line is not run."""
    exports = [f"command export {shlex.quote(f'{n}={value}')}" for n, value in variables.items()]
    start = f"exec {shlex.join(argv)}" + ("" if has_input else " </dev/null")
    script = "\n".join([*exports, start]).encode(errors="surrogateescape")
    return _NOT_PLAIN.sub(lambda byte: b"\\0%03o" % ord(byte[0]), script) + b"\n"
