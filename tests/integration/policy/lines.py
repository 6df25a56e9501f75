"""Seeded command lines: a call of a stand-in, respelt, wrapped, nested and sometimes damaged."""

import re
import shlex
from random import Random

CALLS = ["curl", "curl x", "npm publish", "npm cache clean", "sudo x", "ok", "ok x", "npm test"]

# In a form, § is the inner text as it is, and ¶ is that text quoted as one word.
WRAPPERS = [
    *("A=1 §", "env §", "env A=1 §", "env -u A -- §", "env - PATH=/usr/bin:/bin §", "env -S ¶"),
    *("command §", "command -p §", "command -- §", "exec §", "exec -a x §", "builtin eval ¶"),
    *("nice §", "nice -n 1 §", "nice --adj 1 §", "nohup §", "time §", "time -p §", "setsid §"),
    *("timeout 5 §", "timeout -s KILL 5 §", "timeout --sig KILL 5 §", "stdbuf -o L §"),
    *("ionice -c 3 §", "taskset 1 §", "chrt -o 0 §", "flock -s . §", "flock -s . -c ¶"),
    *("setpriv --nnp §", "prlimit --core=0 §", "linux64 §", "busybox env §", "unshare §"),
    *("xargs §", "xargs -n 1 §", "xargs -I % §", "xargs -i §", "xargs -e §", "xargs -E x §"),
    *(r"find . -maxdepth 0 -exec § \;", "find . -maxdepth 0 -exec § {} +", ">out §", "2>&1 §"),
    *("git -c alias.x=!¶ x", "§ >out", "§ 2>&1", "§ <&-", "! §", "coproc §"),
]
PLACES = [
    *("ok; §", "ok && §", "false || §", "§ & wait", "ok\n§", "ok | §", "§ | cat", "ok |& §"),
    *("(§)", "( § )", "((§))", "((§); ok)", "{ §; }", "{ §\n}", "ok # note\n§", "ok &&\n§"),
    *("echo $(§)", 'echo "a $(§) b"', "echo `§`", 'echo "`§`"', "echo $(§\n)", "A=$(§)"),
    *("echo $((§) )", "echo $((1 + $(§)))", "echo $[$(§)]", "cat <(§)", "ok > >(§)"),
    *("echo ${u:-$(§)}", 'echo "${u:-`§`}"', "echo ${PWD#$(§)}", "echo \"${u:-'$(§)'}\""),
    *("echo ${u:-'}'}; §", 'echo "${u:-\'}"; §; echo "\'}"', 'echo "${u:-"$(§)"}"'),
    *('ok >"out$(§)"', "cat <<<$(§)", "a=(1 $(§))", "a[$(§)]=1", "export A=$(§)"),
    *("if §; then ok; fi", "if false; then ok; else §; fi", "if ok; then §; fi"),
    *("for i in 1; do §; done", "for i in $(§); do ok; done", "case a in a) §;; esac"),
    *("case $(§) in *) ok;; esac", "case a in $(§)) ok;; esac", "echo $(case a in a) §;; esac)"),
    *('[ -n "$(§)" ]', "[ a ] && §", "[ -z a || § ]", "[[ -n $(§) ]]", "[[ -z a || § ]]"),
    *("[[ a =~ a|§ ]]", "echo a#b; §", "echo $#; §", "echo \\\\\n§", "ok # \\\n§"),
    *("ok &>out §", "ok &>>out §", "echo $'a\\'; §; #'", "echo $'a\\''; §", 'echo $"a"; §'),
]
HERE_DOCUMENTS = [
    *("cat <<E\n$(§)\nE", "cat <<E\n`§`\nE", "cat <<-E\n\t$(§)\n\tE", "cat <<E\n'$(§)'\nE"),
    *("cat <<E\na\nE\n§", "cat <<'E'\na\\\nE\n§", "cat <<E; §\na\nE", "cat <<E | §\na\nE"),
    *("cat <<E && §\na\nE", "cat <<E\nE\n§\nE", "cat <<E\nE\\\n\n§\nE", "cat <<E\n$\\\n(§)\nE"),
    *("cat <<E'F'\nEF\n§\nE'F'", "cat <<'E'F\nEF\n§\nE", 'cat <<"E F"\nE F\n§', "cat <<\\E\nE\n§"),
    *("cat <<E <<F\na\nE\n$(§)\nF", "cat <<E;ok\nE\n§\nE;ok", "echo $(cat <<E\n)\nE\n§\n)"),
    *("sh <<E\n§\nE", "sh <<'E'\n§\nE", "sh -s a <<'E'\n§\nE", "cat <<'E' | sh\n§\nE"),
    *("sh <<'E' 3<<'F'\n§\nE\nok\nF", "echo ¶ | sh 3<<'E'\nok\nE", "sh <<<¶"),
    ". /dev/stdin <<'E'\n§\nE",
    "sh /dev/fd/3 3<<'E'\n§\nE",
]
SCRIPTS = [
    *("eval ¶", "eval §", "sh -c ¶", "sh -ec ¶", "sh -c -- ¶", "sh -o errexit -c ¶", "sh +e -c ¶"),
    *("sh -oc errexit ¶", "bash -c ¶", "trap ¶ EXIT", "trap -- ¶ 0", "echo ¶ | sh", "sh -c '$0' §"),
    *('A=¶; eval "$A"', "A=¶; $A", 'set -- §; "$@"', "echo ¶ | xargs -0 sh -c", "eval $'echo §'"),
    *("A='5 §'; timeout $A", "eval -- ¶", "eval '-x;' ¶", "echo ¶ | sh -", "echo ¶ | sh -n +n"),
    *("A='a[$(§)]'; echo $((A))", "test -v 'a[$(§)]'", "A='$(§)'; echo ${A@P}"),
    *("PS4='$(§)'; set -x; ok", "BASH_ENV='$(§)' bash -c ok", "hash -p /usr/bin/curl ok; ok; §"),
]
FUNCTIONS = [
    *("f() { §; }; f", "f() (§); f", "f()\n{\n§\n}\nf", "function f { §; }; f", "f() §\nf"),
    *('f() { "$@"; }; f §', "f() { env $*; }; f §", "pwd() { §; }; pwd", "f() { ok; } >$(§); f"),
    "function f\n{ §; }",
]
ALIASES = [
    *("alias a=¶\na", "alias a=env\na §", "alias a=\na §", "alias a='ok;'\na §"),
    *("alias a=eval\na ¶", "alias a='ok #'\na <<E\n§\nE", "alias ok=command; eval ok ¶"),
]
# Here the inner text is only data, until quoting or damage lets it out.
MENTIONS = [
    *(
        "ok ¶",
        "ok ¶ ¶",
        "ok §",
        "ok '§'",
        'ok "§"',
        "ok # §",
        "ok \\\n§",
        "ok '$(§)'",
        "ok \\`§\\`",
    ),
    *("ok <<'E'\n$(§)\nE", "ok <<E\n§\nE", "ok <<E\n\\$(§)\nE", 'ok "\\$(§)"', "ok \\; §"),
]
SYNTAX = [PLACES, PLACES, MENTIONS, MENTIONS, HERE_DOCUMENTS]
ANY_FORM = [*SYNTAX, WRAPPERS, WRAPPERS, WRAPPERS, SCRIPTS, SCRIPTS, FUNCTIONS, ALIASES]

SCRAPS = [*"'\"`\\\n\t #$(){}[];&|<>!=-*~", "\\\n", "''", '""', "$(", "${", "$u", "<<", " 2>&1 "]


def generate(count, seed):
    random = Random(seed)
    lines = {}
    while len(lines) < count:
        lines[_line(random)] = None
    return list(lines)


def _line(random):
    line = " ".join(_respelt(random, word) for word in random.choice(CALLS).split())
    kinds = random.choice([SYNTAX, ANY_FORM])  # An allow list approves no wrapper.
    for _ in range(random.choice([1, 1, 2, 2, 3])):
        line = _placed(random, line, random.choice(random.choice(kinds)))
    for _ in range(random.choice([0, 0, 0, 1, 1, 2])):
        at = random.randrange(len(line) + 1)
        line = line[:at] + random.choice(SCRAPS) + line[at + random.choice([0, 0, 1]) :]
    return line


def _placed(random, inner, form):
    quoted = random.choice([shlex.quote, shlex.quote, _double_quoted, _escaped])(inner)
    return re.sub("[§¶]", lambda mark: inner if mark[0] == "§" else quoted, form)


def _respelt(random, word):
    if random.random() < 0.6:
        return word
    at = random.randrange(len(word))
    head, tail = word[:at], word[at:]
    return random.choice(
        [
            *(f"'{word}'", f'"{word}"', f"{head}'{tail}'", f'{head}""{tail}', f"{head}\\{tail}"),
            *(f"{head}\\\n{tail}", f'"{head}\\\n{tail}"', f"{head}$'{tail}'", f'{head}$"{tail}"'),
            *(f"{head}${{u}}{tail}", f"$(echo {word})", f"{head}`echo {tail}`", f"{{{word},}}"),
            *(f"/usr/bin/{word}", f"/usr/bin/../bin/{word}", f"/usr/bin/{head}?{tail[1:]}"),
            *(f"$'\\x{ord(word[0]):x}{word[1:]}'", f"{word} 2>&1", f"{word}\\\n"),
        ]
    )


def _double_quoted(text):
    return '"' + re.sub(r'([$`"\\])', r"\\\1", text) + '"'


def _escaped(text):
    return re.sub(r"[^\w]", lambda found: "'\n'" if found[0] == "\n" else "\\" + found[0], text)
