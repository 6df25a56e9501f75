"""Tells a command's output from the trailer that `command.sh` prints after it."""

from collections.abc import Callable

_CODE_DIGITS = 3


class Trailer:
    def __init__(self, run_id: str, on_output: Callable[[bytes], None]) -> None:
        self._opening = f"\x1e{run_id}\x1f".encode()
        self._on_output = on_output
        self._held = b""
        self.exit_code: int | None = None

    def feed(self, chunk: bytes) -> None:
        """Holds back only what may be the start of a trailer that is split between chunks."""
        if self.exit_code is not None:
            return
        data = self._held + chunk
        output, opening, rest = data.partition(self._opening)
        if opening and len(rest) >= _CODE_DIGITS:
            digits = rest[:_CODE_DIGITS]
            self.exit_code, self._held = int(digits) if digits.isdigit() else 1, b""
        else:
            start = len(output) if opening else data.rfind(b"\x1e", -len(self._opening))
            output, self._held = (data, b"") if start < 0 else (data[:start], data[start:])
        self._on_output(output)

    def close(self) -> None:
        self._on_output(self._held)
        self._held = b""
