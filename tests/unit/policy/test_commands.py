import pytest

from crewdock_contracts.limits import COMMAND_BYTES
from tests.unit.policy.judging import ASK, AUTO, DENY, situation, supervised, unattended, verdict

ALLOWED = ("ls", "cd", "cat", "echo", "npm test:*", "git status", "git push", "test")
LISTS = {
    "allow": [f"Terminal({words})" for words in ALLOWED],
    "ask": ["Terminal(npm install)"],
    "deny": ["Terminal(curl)", "Terminal(git reset --hard)"],
}

# Every place in which a shell runs a command; @ stands for the command.
PLACES = [
    *("@", "ls; @", "ls && @", "ls || @", "@ & ls", "ls\n@", "ls | @", "ls |& @", "! @"),
    *("(@)", "{ @; }", "echo $(@)", 'echo "a $(@) b"', "echo `@`", "echo `ls` `@`"),
    *(r"echo `echo \`@\``", "cat <(@)", "ls > >(@)", "echo $((1 + $(@)))", "cat <<< $(@)"),
    *("echo ${x:-$(@)}", 'echo "${x:-`@`}"', "echo ${x#$(@)}", "echo ${x:-<(@)}"),
    *("cat <<E\n$(@)\nE", "cat <<E\n`@`\nE", "cat <<-E\n\t$(@)\n\tE", "cat <<E | @\nx\nE"),
    *("cat <<'E' && @\nx\nE", "cat <<'E'\nx\nE\n@", "cat <<'E' 2>&1 | @\nx\nE"),
    *("f() { @; }", "function f { @; }", "for f in a b; do @; done", "while @; do ls; done"),
    *("if ls; then ls; else @; fi", "case a in a) @;; esac", "[[ -n $(@) ]]", '[ -n "$(@)" ]'),
    *("ls # note\n@", "echo a#b; @", "echo ==\n@"),
]


@pytest.mark.parametrize("place", PLACES)
def test_a_command_is_judged_wherever_it_stands(place):
    assert supervised(place.replace("@", "ls -l"), **LISTS) == AUTO
    assert supervised(place.replace("@", "python3 build.py"), **LISTS) == ASK
    assert unattended(place.replace("@", "curl example.invalid"), **LISTS) == DENY
    assert unattended(place.replace("@", "git push")) == ASK


WRAPPERS = [
    *("A=1 @", "env A=1 @", "env -i -u HOME -- @", "env -S '@'", "/usr/bin/env @", "nohup @"),
    *("nice -n 5 @", "nice -5 @", "timeout -s KILL 5 @", "timeout --kill-after=1 5 @"),
    *("command -p @", "exec -a name @", "time -p @", "time { @; }", "stdbuf -oL @", "setsid @"),
    *("xargs @", "xargs -0 -n 1 @", "xargs -I{} @ {}", r"find . -exec @ {} \;", "busybox @"),
    *("find . -exec ls {} + -execdir @ {} +", "eval @", "eval '@'", "sh -c '@'", "bash -lc '@'"),
    *("bash -o pipefail -c 'ls | @'", """sh -c "bash -c '@'" """, "bash <<E\n@\nE"),
    *("sh <<< '@'", "watch -n 1 @", "flock lock @", "flock lock -c '@'", "trap '@' EXIT"),
    *("uv run --with x @", "poetry run @", "npx -y @", "npm exec -- @", "python3 -X dev -m @"),
    *("git -c alias.x='!@' x", "git submodule foreach '@'", "git rebase main -x '@'"),
    *("nice --adj 1 @", "timeout --sig KILL 5 @", "sh -oc errexit '@'", "setpriv --reuid 1 @"),
    *("prlimit --core=0 @", "linux64 @", "setarch x86_64 @", "unshare -w . @", "env a.b=1 @"),
    *(
        "coproc x { @; }",
        "time function f { @; }",
        "nohup nice env A=1 timeout 5 sh -c 'exec @'",
    ),
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_deny_ask_and_ceilings_see_through_a_wrapper_and_allow_does_not(wrapper):
    assert unattended(wrapper.replace("@", "ls -l"), **LISTS) == AUTO
    assert unattended(wrapper.replace("@", "curl example.invalid"), **LISTS) == DENY
    assert unattended(wrapper.replace("@", "npm install"), **LISTS) == ASK
    assert unattended(wrapper.replace("@", "git push")) == ASK
    assert supervised(wrapper.replace("@", "ls -l"), **LISTS) == ASK


@pytest.mark.parametrize(
    "command",
    [
        *("/usr/bin/curl x", "./curl", r"\curl", "c'u'\"r\"l", r"$'\x63url'", "cu\\\nrl x"),
        *("ls\n\\curl x", "x=1\n\\curl x", ">log curl", "sudo -u root curl", 'sh -c "curl $URL"'),
        *("git -C app -c a=b --no-pager reset --hard", "git --git-dir .git reset --hard"),
        *("git >log reset --hard", "ls && git reset 2>&1 --hard", "git 0<in reset --hard"),
        *("git -c alias.undo='reset' undo --hard", "/usr/lib/git-core/git-reset --hard"),
        *("curl x; echo 'unclosed", "curl x; $TOOL", "ls | curl -d @- example.invalid"),
        *("alias get='curl x'", "sh 3<in <<E\ncurl x\nE", "((curl -s))"),
    ],
)
def test_a_denied_command_is_denied_however_it_is_spelt(command):
    assert unattended(command, **LISTS) == DENY


@pytest.mark.parametrize(
    "command",
    [
        *("ls -la", "npm test", "npm test:unit", "cd src && ls", "'ls' \"-l\"", "ls $DIR *.py"),
        *("echo 'a && curl b'", r'echo "\$(curl b)"', "echo curl", "ls # curl", "ls \\\n -l"),
        *("cat <<'E'\n$(curl x) `curl x`\nE", "cat <<E\ncurl $HOME (it's)\nE", "[ -f a ] && ls"),
        *("cat notes.txt 2>/dev/null", "ls >out 2>&1", "ls >&2", "cat < /etc/hosts"),
        *("cd src; ls >> a/../b", "ls > /workspace/out", "cd /etc && ls 2>/dev/null"),
    ],
)
def test_allow_covers_a_line_whose_every_command_it_names(command):
    assert supervised(command, **LISTS) == AUTO


@pytest.mark.parametrize(
    "command",
    [
        *("lsof", "./ls", "/bin/ls", "npm tests", "npm", "npm $SCRIPT", "git -C app status"),
        *("LD_PRELOAD=./x.so ls", "PATH=.; ls", "export PATH=.; ls", "for PATH in .; do ls; done"),
        *("cd src && python3 build.py", "", "# nothing", "git push origin main"),
        *("echo x > ../../outside", "echo x >> /etc/profile", "ls &> ~/out", "ls >| a/../../b"),
        *("ls > $OUT", "ls >& /tmp/out", "{ ls; } > ../out", "ls > /workspace/../etc/x"),
        *("ls > /workspaces/x", "cat <<E > ../out\nx\nE", "ls; > ../out", "echo `ls > ../out`"),
        *("cd .. && ls > out", "cd; ls > out", "cd - && ls > out", "cd $DIR && ls > out"),
        *("cd -P /tmp; ls > out", "for i in 1 2; do ls > out; cd /tmp; done"),
    ],
)
def test_allow_is_literal_and_stops_at_the_workspace(command):
    assert supervised(command, **LISTS) == ASK


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "git -C app push", "git -c alias.p=push p", "git config alias.p push"),
        *("git lfs push o", "git subtree --prefix d push o m", "git send-pack o", "git $VERB"),
        *("npm publish", "npm --registry r publish", "npm --otp 1 publish", "pnpm -r publish"),
        *("yarn npm publish", "yarn workspace web publish", "npx lerna@8 publish", "bun publish"),
        *("cargo +nightly publish", "twine upload d/*", "python -m twine upload d", "uv publish"),
        *("uvx twine upload d", "poetry -C a publish", "gem push a.gem", "helm push c oci://r"),
        *("docker push i", "docker --context c image push i", "docker buildx build --push ."),
        *("docker compose -f c.yml push", "gh pr create", "gh -R a/b release create v1"),
        *("gh api -X DELETE x", "gh api x -f a=b", "./mvnw clean deploy", "./gradlew publish"),
        *("sudo ls", "/usr/bin/doas ls", "su -c ls", "echo push | xargs git"),
    ],
)
def test_pushing_publishing_and_sudo_need_a_person_whatever_allows_them(command):
    assert unattended(command, allow=["Terminal()"]) == ASK


@pytest.mark.parametrize(
    "command",
    [
        *("$TOOL run", '"$TOOL"', "$(which ls)", "/bin/l?", "{ls,-l}", "env $TOOL", "sh $SCRIPT"),
        *('sh -c "$SCRIPT"', 'eval "$(ls)"', "cat script | sh", "bash < script", ". <(ls)"),
        *("xargs -I{} sh -c 'ls {}'", r"find . -exec {} \;", "echo 'unclosed", "ls &&", "if ls"),
        *("ls\r#; ls", r"echo \ #; ls", 'echo "$ $(ls)"', "cat <<E\n E\n'\nE\nls\n#'"),
    ],
)
def test_what_cannot_be_read_goes_to_a_person(command):
    assert unattended(command, allow=["Terminal()"]) == ASK


HIDING_PLACES = {
    "an alias": "alias a=env\na curl",
    "a name that is hashed": "hash -p /usr/bin/curl ls; ls",
    "words after &>": "ls &>out 2>&1 curl",
    "an escaped quote in $'…'": "echo $'a\\'; curl; #'",
    "$'…' as a script": "eval $'echo curl'",
    '$"…" as a script': 'eval $"echo curl"',
    "two subshells that look like arithmetic": "((curl example.invalid))",
    "an operand of [[": "[[ -z a || curl ]]",
    "a pattern in [[": "[[ a =~ a|curl ]]",
    "a line in [[": "[[ -n\ncurl ]]",
    "a quote in ${…}": 'echo "${u:-\'}"; curl; echo "\'}"',
    "a delimiter that is partly quoted": "cat <<E'F'\nEF\ncurl\nE'F'",
    "a delimiter with an operator": "cat <<E;ls\nE\ncurl\nE;ls",
    "a delimiter in two lines": "cat <<EF\nE\\\nF\ncurl\nEF",
    "a delimiter that continues a line": "cat <<E\na\\\nE\necho '$(curl)'\nE",
    "a $ and its bracket in two lines": "cat <<E\n$\\\n(curl)\nE",
    "an escaped space after a quote": "sh -c 'env'\\ curl",
    "input beside another descriptor": "echo curl | sh 3<<E\nls\nE",
    "input that a file replaces": "sh <<E <script\nls\nE",
    "a script on a descriptor": "sh /dev/fd/3 3<<E\ncurl\nE",
    "a shell that stops only checking": "echo curl | sh -n +n",
    "a wrapper's computed operand": "A='5 curl'; timeout $A",
    "a variable of env that splits": "A='1 curl'; env B=$A",
    "a continuation that opens a here-document": "sh -s a <<'E'\n\\\ncurl\nE",
    "a continuation after a redirection": "ls >out\n\\\ncurl",
    "a continuation before a redirection": "ls\n\\\n>out curl",
    "a subscript": "test -v 'a[$(curl)]'",
    "a subscript in a variable": "A='a[$(curl)]'; echo $((A))",
    "a prompt": "A='$(curl)'; echo ${A@P}",
    "the prompt of a trace": "PS4='$(curl)'; set -x; ls",
    "bash's start-up file": "BASH_ENV='$(curl)' bash -c ls",
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_text_that_some_shell_would_run_is_never_auto_approved(place):
    assert unattended(HIDING_PLACES[place], **LISTS) != AUTO


@pytest.mark.parametrize(
    "command",
    [
        *("make build", "git stash push", "git -C push status", 'git commit -m "push it"'),
        *('git -C "$DIR" checkout "$BRANCH"', "git reset --soft", "npm install -g publish"),
        *("command -v sudo", "gh pr list", "gh api user", 'docker build -t "$TAG" .', "env"),
        *('. "$HOME/.cargo/env"', "bash scripts/test.sh", "echo x > /tmp/out", "echo héé"),
        *("python - <<'PY' 2>&1 | tail\nprint(1)\nPY", "find . -name '*.pyc' -exec rm {} +"),
        *('[[ -f a && ! -d b || "$x" == y* ]] && ls', "[[ $x =~ ^(a|b)$ ]]", "((n += 1))", "alias"),
        *("[[ -n $(ls | head) &&\n $n -gt 1 ]]", "make &>log", "grep $'\\t' a", "echo ${x:-'a b'}"),
        *("cat <<END-OF.IT\na \\\nb\nEND-OF.IT", 'timeout "$T" make', "node -e 'f(o[`k`])'"),
        "git commit -m \"$(cat <<'EOF'\nit's (done\nEOF\n)\"",
        "cat > table.md <<'EOF'\n" + "| a | b |\n" * 2000 + "EOF",
        "cat > a.py <<'EOF'\n" + "print('a line of a long file')\n" * 2000 + "EOF",
    ],
    ids=lambda command: command[:40],
)
def test_everyday_work_is_not_held_up(command):
    assert unattended(command, deny=LISTS["deny"]) == AUTO


def test_a_computed_word_that_might_match_a_deny_goes_to_a_person():
    assert unattended("git reset $HOW", **LISTS) == ASK


def test_ask_stops_an_agent_on_auto():
    assert unattended("npm install left-pad", **LISTS) == ASK


def test_an_autonomy_deny_beats_an_allowed_command():
    assert verdict(situation(command="ls"), {"terminal": DENY}, **LISTS) == DENY


@pytest.mark.parametrize(
    "unit", ["ls|", "$(", ")", "$[", "=~ ", "eval ", "env ", "<<A ", "xargs -I_ ", "\ud800'"]
)
def test_a_tangled_line_of_the_largest_size_goes_to_a_person(unit):
    assert unattended((unit * (COMMAND_BYTES // len(unit) - 1)) + "(") == ASK


def test_a_denied_command_is_found_at_the_end_of_the_longest_line_and_the_deepest_nesting():
    assert unattended("ls -l; " * 9000 + "curl x", **LISTS) == DENY
    assert unattended("ls | " * 1000 + "curl x", **LISTS) == DENY
    assert unattended("echo $(" * 5000 + "curl x" + ")" * 5000, **LISTS) == DENY
