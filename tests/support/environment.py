"""What a service under test takes over from the environment of the tests."""

import os


def inherited_environment():
    """Without the developer's own settings of Crewdock."""
    return {name: value for name, value in os.environ.items() if not name.startswith("CREWDOCK_")}
