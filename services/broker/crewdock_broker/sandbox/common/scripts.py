"""The broker's own shell scripts, which run inside a sandbox."""

from importlib.resources import files

NEEDS = "An image needs `sh` and the basic POSIX commands."
READY = "ready"


def _script(name: str) -> str:
    """Scripts travel in the environment: as arguments, they would match a user's `pkill -f`."""
    lines = (files(__package__) / name).read_text().splitlines()
    return "\n".join(line.strip() for line in lines if line and not line.lstrip().startswith("#"))


KEEPER = _script("keeper.sh")
CHANNEL = _script("channel.sh")
WRAPPER = _script("toolchains.sh") + "\n" + _script("command.sh")


def first_command(if_read_only: str) -> str:
    """Prints `READY`, or what is wrong. Its arguments are the folders that must be writable."""
    return f"""
for program in cat chmod mkdir printf rm; do
    command -v $program >/dev/null || {{ echo 'The image has no' $program. '{NEEDS}'; exit; }}
done
for folder in "$@"; do
    [ -w $folder ] || {{ echo "The sandbox cannot write to $folder. {if_read_only}"; exit; }}
done
echo {READY}
"""
