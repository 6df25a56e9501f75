from hypothesis import given
from hypothesis import strategies as st

from crewdock_broker.sandbox.common.output import Trailer

NEAR_MISSES = st.lists(st.sampled_from([b"a", b"\x1e", b"\x1eid", b"\x1f", b"\0", b"042"]))


@given(NEAR_MISSES, st.integers(0, 255), st.integers(1, 12))
def test_output_and_exit_code_come_apart_however_the_stream_is_split(parts, code, size):
    output = b"".join(parts).replace(b"\x1eid\x1f", b"")
    stream = output + b"\x1eid\x1f%03d" % code + b"from the background"
    seen = bytearray()
    trailer = Trailer("id", seen.extend)

    for start in range(0, len(stream), size):
        trailer.feed(stream[start : start + size])
    trailer.close()

    assert (seen, trailer.exit_code) == (output, code)
