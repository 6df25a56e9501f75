"""Programs that run other programs, and where in their arguments those are named."""

import re
import shlex
from collections.abc import Callable, Iterator
from itertools import dropwhile
from typing import NamedTuple

from crewdock_api.policy.rules.options import split_options
from crewdock_api.policy.rules.words import UNKNOWN, Word, Words, joined, program_of


class Runs(NamedTuple):
    words: Words


class Evaluates(NamedTuple):
    script: Word


class ReadsInput(NamedTuple):
    """A shell that takes its script from standard input."""


class Obscures(NamedTuple):
    """A command after which reading cannot tell what runs."""

    how: str


Inner = Runs | Evaluates | ReadsInput | Obscures

_RENAMES = Obscures("changes what a later command's name means")
_RESERVED = ("{", "!", "if", "then", "elif", "else", "while", "until", "do")
_UV = (
    "-p -w --python --with --from --project --directory --package --extra --group --env-file"
    " --with-requirements --with-editable --index --index-url --cache-dir --config-file"
)

# What comes before the wrapped command: the options that take a value, then so many operands.
_PREFIXES: dict[str, tuple[str, int]] = {
    **dict.fromkeys(_RESERVED, ("", 0)),
    **dict.fromkeys(("builtin", "busybox", "nohup", "setsid", "unbuffer", "fakeroot"), ("", 0)),
    **dict.fromkeys(("corepack", "chronic", "poetry run", "pdm run", "pipenv run"), ("", 0)),
    **dict.fromkeys(("bundle exec", "hatch run", "yarn exec", "yarn dlx", "yarn run"), ("", 0)),
    **dict.fromkeys(("uvx", "uv run", "uv tool run"), (_UV, 0)),
    **dict.fromkeys(("bunx", "pnpx", "pnpm exec", "pnpm dlx"), ("-p --package", 0)),
    **dict.fromkeys(("linux32", "linux64", "prlimit"), ("-o -p --output --pid", 0)),
    "setarch": ("", 1),
    "setpriv": ("--reuid --regid --groups --inh-caps --bounding-set --pdeathsig", 0),
    "unshare": ("-R -w -S -G --root --wd --setuid --setgid --map-user --map-group", 0),
    "pipx run": ("--spec --python", 0),
    "exec": ("-a", 0),
    "time": ("-f -o --format --output", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "stdbuf": ("-i -o -e --input --output --error", 0),
    "strace": ("-e -o -p -s -u -E -P", 0),
    "xvfb-run": ("-e -f -n -p -s -w --server-args --server-num", 0),
    "sudo": ("-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --chdir", 0),
    "doas": ("-u -C", 0),
    "pkexec": ("--user", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "chroot": ("--userspec --groups", 1),
    "chrt": ("", 1),
    "function": ("", 1),
    "taskset": ("", 1),
}

_GIT = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"
_DOCKER = "-H -c -l --host --context --config --log-level --tlscacert --tlscert --tlskey"

# The options that take a value and may stand between a program and its subcommand.
_GLOBAL_OPTIONS = {
    "git": _GIT,
    "npm": "-C -w --prefix --workspace --registry --userconfig --cache --loglevel --tag --access",
    "pnpm": "-C -F --dir --filter --registry --reporter",
    "yarn": "--cwd --registry",
    "bun": "--cwd",
    "cargo": "-C -Z --config --color --manifest-path",
    "uv": "--directory --project --cache-dir --config-file --color",
    "poetry": "-C -P --directory --project",
    "pip": "--python --proxy --cache-dir --log",
    "pip3": "--python --proxy --cache-dir --log",
    "docker": _DOCKER,
    "podman": "-c --connection --url --root --log-level",
    "gh": "-R --repo",
    "helm": "-n --namespace --kube-context --kubeconfig --registry-config",
    "kubectl": "-n -s --namespace --context --kubeconfig --cluster --server --user",
    "terraform": "",
}


def plain_form(words: Words) -> Words:
    """`/usr/bin/git -C app push` as `git push`."""
    program, rest = program_of(words), words[1:]
    if program.startswith("git-"):
        program, rest = "git", (Word(program.removeprefix("git-")), *rest)
    elif program in _GLOBAL_OPTIONS:
        rest = split_options(rest, _GLOBAL_OPTIONS[program]).operands
    return (words[0]._replace(text=program), *rest)


def inner_commands(words: Words) -> Iterator[Inner]:
    """What this command would run in its turn, one layer down."""
    program, plain = program_of(words), plain_form(words)
    if special := _SPECIAL.get(program.rstrip("0123456789.") or program):
        yield from special(words[1:])
    for length in range(1, min(len(plain), 3) + 1):
        name = joined(plain[:length]).text
        if name in _PREFIXES:
            valued, skipped = _PREFIXES[name]
            arguments = plain[length:]
            yield _wrapped(split_options(arguments, valued).operands[skipped:], arguments)
        elif name in ("npx", "npm exec", "npm x"):
            yield from _npx(plain[length:])


def _wrapped(command: Words, arguments: Words) -> Inner:
    if not command and any(word.computed for word in arguments):
        return Obscures("may find its command in a computed word")
    return Runs(command)


def _shell(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(tuple(map(_with_o_last, arguments)), "-o -O --rcfile --init-file")
    only_checks = parsed.has("-n") and not any(word.text.startswith("+") for word in arguments)
    if parsed.has("-c"):
        yield from map(Evaluates, parsed.operands[:1])
    elif parsed.operands and not parsed.has("-s"):
        yield from _source(parsed.operands)
    elif not (only_checks or parsed.has("--version", "--help")):
        yield ReadsInput()


def _with_o_last(word: Word) -> Word:
    """A shell's `-o` takes the next word wherever it stands, as in `-oc errexit`."""
    return word._replace(text=re.sub(r"^([-+][^oO\W]*)([oO])(\w+)$", r"\1\3\2", word.text))


def _source(arguments: Words) -> Iterator[Inner]:
    """A script file is a program like any other: its name is judged, not its contents."""
    if not arguments:
        return
    if arguments[0].text in ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"):
        yield ReadsInput()
    elif arguments[0].text.startswith(("/dev/fd/", "/proc/")):
        yield Obscures("runs whatever arrives on a descriptor")
    else:
        name_unknown = UNKNOWN.text in program_of(arguments)
        yield Runs((Word(arguments[0].text, name_unknown), *arguments[1:]))


def _env(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(arguments, "-u -C -S -a --unset --chdir --split-string --argv0")
    for folder in parsed.values("-C", "--chdir"):
        yield Runs((Word("cd"), folder))
    if split := parsed.values("-S", "--split-string"):
        yield Evaluates(joined([Word("env"), *split, *map(_quoted, parsed.operands)]))
    else:
        yield _wrapped(tuple(dropwhile(_sets_a_variable, parsed.operands)), arguments)


def _sets_a_variable(word: Word) -> bool:
    """To `env`, any word with a `=` does, also one that a shell would take for a command."""
    name, equals, _ = word.text.partition("=")
    return bool(equals) and UNKNOWN.text not in name


def _command(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(arguments)
    if not parsed.has("-v", "-V"):
        yield Runs(parsed.operands)


def _xargs(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(
        arguments,
        "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    )
    marks = [mark.text for mark in parsed.values("-I", "--replace")]
    if marks or parsed.has("-i", "--replace"):
        yield Runs(_filled(parsed.operands, marks[-1] if marks else "{}"))
    elif parsed.operands:
        yield Runs((*parsed.operands, UNKNOWN))


def _find(arguments: Words) -> Iterator[Inner]:
    start = None
    for index, word in enumerate((*arguments, Word(";"))):
        if start is None and word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            start = index + 1
            if word.text.endswith("dir"):
                yield Runs((Word("cd"), UNKNOWN))
        elif start is not None and _ends_exec(word, arguments[index - 1]):
            yield Runs(_filled(arguments[start:index], "{}"))
            start = None


def _ends_exec(word: Word, previous: Word) -> bool:
    return word.text == ";" or (word.text, previous.text) == ("+", "{}")


def _git(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(arguments, _GIT)
    for setting in parsed.values("-c"):
        key, _, value = setting.text.partition("=")
        called = [word.text for word in parsed.operands[:1]] == [key.partition(".")[2]]
        passed = parsed.operands[1:] if called else ()
        yield from _git_setting(key, setting._replace(text=value), passed)
    for setting in parsed.values("--config-env"):
        yield from _git_setting(setting.text.partition("=")[0], UNKNOWN, ())
    match [word.text for word in parsed.operands[:2]]:
        case ["config", _]:
            for key_word, value_word in zip(parsed.operands, parsed.operands[1:], strict=False):
                if key_word.text.lower().startswith("alias."):
                    yield from _git_setting(key_word.text, value_word, ())
        case ["submodule", "foreach"]:
            yield Evaluates(joined(split_options(parsed.operands[2:]).operands))
        case ["bisect", "run"]:
            yield Runs(parsed.operands[2:])
        case ["rebase", _]:
            yield from map(Evaluates, _values_anywhere(parsed.operands, "-x", "--exec"))


def _git_setting(key: str, value: Word, arguments: Words) -> Iterator[Inner]:
    if key.lower().startswith("alias."):
        script = value.text[1:] if value.text.startswith("!") else f"git {value.text}"
        yield Evaluates(joined([value._replace(text=script), *map(_quoted, arguments)]))
    elif key.lower() in ("core.pager", "core.editor", "core.sshcommand", "core.fsmonitor"):
        yield Evaluates(value)
    elif UNKNOWN.text in key:
        yield Evaluates(UNKNOWN)


def _python(arguments: Words) -> Iterator[Inner]:
    for index, word in enumerate(arguments):
        if word.text.startswith("-m"):
            module = (word._replace(text=word.text[2:]),) if word.text != "-m" else ()
            yield Runs((*module, *arguments[index + 1 :]))
        is_option = word.text.startswith("-") or arguments[index - 1].text in ("-W", "-X")
        if word.text.startswith(("-m", "-c")) or not is_option:
            return


def _npx(arguments: Words) -> Iterator[Inner]:
    parsed = split_options(arguments, "-p -c -w --package --call --workspace")
    yield from map(Evaluates, parsed.values("-c", "--call"))
    if parsed.operands:
        package = parsed.operands[0]
        unversioned = package.text[:1] + package.text[1:].partition("@")[0]
        yield Runs((package._replace(text=unversioned), *parsed.operands[1:]))


def _flock(arguments: Words) -> Iterator[Inner]:
    command = split_options(arguments, "-w -E --timeout --conflict-exit-code").operands[1:]
    if command and command[0].text in ("-c", "--command"):
        yield from map(Evaluates, command[1:2])
    else:
        yield Runs(command)


def _takes_a_script(arguments: Words) -> Iterator[Inner]:
    yield from map(Evaluates, _values_anywhere(arguments, "-c", "--command"))


def _coproc(arguments: Words) -> Iterator[Inner]:
    named = arguments[1:2] == (Word("{"),)
    yield Runs(arguments[named:])


def _eval(arguments: Words) -> Iterator[Inner]:
    yield Evaluates(joined(split_options(arguments).operands))


def _watch(arguments: Words) -> Iterator[Inner]:
    yield Evaluates(joined(split_options(arguments, "-n --interval").operands))


def _trap(arguments: Words) -> Iterator[Inner]:
    yield from map(Evaluates, split_options(arguments).operands[:-1][:1])


def _alias(arguments: Words) -> Iterator[Inner]:
    for word in arguments:
        if word.computed or "=" in word.text:
            yield Evaluates(word._replace(text=word.text.partition("=")[2]))
            yield _RENAMES


def _hash(arguments: Words) -> Iterator[Inner]:
    if split_options(arguments).has("-p") or any(word.computed for word in arguments):
        yield _RENAMES


def _values_anywhere(words: Words, *names: str) -> Iterator[Word]:
    """For programs that take options after their operands."""
    for index, word in enumerate(words):
        if word.text.startswith("-"):
            yield from split_options(words[index : index + 2], " ".join(names)).values(*names)


def _filled(words: Words, mark: str) -> Words:
    return tuple(
        Word(word.text.replace(mark, UNKNOWN.text), True) if mark and mark in word.text else word
        for word in words
    )


def _quoted(word: Word) -> Word:
    return Word(UNKNOWN.text if word.computed else shlex.quote(word.text))


_SPECIAL: dict[str, Callable[[Words], Iterator[Inner]]] = {
    **dict.fromkeys(("sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish"), _shell),
    **dict.fromkeys(("su", "runuser", "script"), _takes_a_script),
    **dict.fromkeys((".", "source"), _source),
    "alias": _alias,
    "command": _command,
    "coproc": _coproc,
    "env": _env,
    "eval": _eval,
    "find": _find,
    "flock": _flock,
    "git": _git,
    "hash": _hash,
    "python": _python,
    "trap": _trap,
    "watch": _watch,
    "xargs": _xargs,
}
