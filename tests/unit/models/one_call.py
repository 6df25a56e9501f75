"""Makes calls in a fresh interpreter and prints what was imported, and what on the event loop."""

import asyncio
import json
import sys
import threading

from crewdock_engine.models.settings import ModelSettings
from tests.unit.models.conftest import Caller, answered

on_the_loop = []


class Watcher:
    def find_spec(self, name, path, target=None):
        if threading.current_thread() is threading.main_thread():
            on_the_loop.append(name)


async def main():
    caller = Caller(ModelSettings())
    sys.meta_path.insert(0, Watcher())
    await caller.models.warm_up()
    await caller.ask(*answered((await caller.ask()).response))
    print(json.dumps({"loaded": list(sys.modules), "on_the_loop": on_the_loop}))


if __name__ == "__main__":
    asyncio.run(main())
