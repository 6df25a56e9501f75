import asyncio
import gc
import threading

from crewdock_runtime.threads import in_thread


async def test_a_caller_that_is_cancelled_twice_waits_for_its_thread_and_logs_no_error(caplog):
    began, may_end = threading.Event(), threading.Event()

    def work():
        began.set()
        may_end.wait()
        raise OSError("Nobody wants to know any more.")

    caller = asyncio.create_task(in_thread(work))
    await asyncio.to_thread(began.wait)
    for _ in range(2):
        caller.cancel()
        await asyncio.sleep(0)
        await asyncio.sleep(0)
    was_waiting = not caller.done()
    may_end.set()
    await asyncio.wait([caller])

    assert (was_waiting, caller.cancelled()) == (True, True)
    del caller
    gc.collect()
    assert "Nobody wants to know" not in caplog.text
