import pytest

from crewdock_api.policy.rules.permissions import (
    BadPermissions,
    NotAllowable,
    check_permissions,
    narrowest_rule,
)
from crewdock_contracts.policy import Permissions
from tests.unit.policy.judging import ASK, AUTO, DENY, situation, supervised, unattended, verdict


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("Termnal(curl)", "did you mean Terminal?"),
        ("Bash(curl)", "did you mean Terminal?"),
        ("container_start()", "did you mean ContainerStart?"),
        ("Xyzzy()", "the actions are Terminal, WriteFile"),
        ("ContainerStart", "such as ContainerStart()"),
        ("Terminal(curl", "name and parentheses"),
        ("", "name and parentheses"),
        ("ContainerStart(python:3)", "takes no argument"),
        ("Terminal(git * --hard)", "only the last word may end in *"),
        ("Terminal(curl | sh)", "one command"),
        ("Terminal(echo 'a)", "no closing quotation"),
        ("Terminal(git reset \u2013hard)", "typographic"),
        ("Terminal(git\u00a0push)", "typographic"),
        ("WriteFile(/etc/*)", "relative"),
        ("WriteFile(src\\main)", "backslash"),
        ("WriteFile(*.{pem,key})", "braces"),
    ],
)
def test_a_broken_pattern_is_refused_by_place_and_cause(pattern, cause):
    with pytest.raises(BadPermissions) as refusal:
        check_permissions(Permissions(deny=["Terminal(ls)", pattern]))
    assert str(refusal.value).startswith("deny[1]: `" + pattern[:8])
    assert cause in str(refusal.value)


def test_a_broken_pattern_never_yields_a_verdict():
    with pytest.raises(BadPermissions):
        unattended("curl x", deny=["Termnal(curl)"])


@pytest.mark.parametrize(
    ("words", "matches", "misses"),
    [
        ("npm test", "npm test -- -u", "npm test:unit"),
        ("npm test:*", "npm test:unit", "npm tests"),
        ("npm test*", "npm tests", "npm tes"),
        ("git *", "git", "gitk"),
        ("echo 'a b'", 'echo "a b"', "echo a b"),
        ("echo '*'", r"echo \*", "echo a"),
        ("CI=1 npm test", "CI=1 npm test", "CI=2 npm test"),
        ("./deploy.sh", "./deploy.sh now", "./deploy.shx"),
    ],
)
def test_a_terminal_pattern_matches_by_leading_words(words, matches, misses):
    rule = [f"Terminal({words})"]
    assert [supervised(line, allow=rule) for line in (matches, misses)] == [AUTO, ASK]
    assert [unattended(line, deny=rule) for line in (matches, misses)] == [DENY, AUTO]


def test_an_accent_matches_however_it_is_encoded():
    rules = ["Terminal(cat cafe\u0301)", "WriteFile(caf\u00e9)"]
    assert unattended("cat caf\u00e9", deny=rules) == DENY
    assert verdict(situation("write_file", path="cafe\u0301"), deny=rules) == DENY


def test_a_denied_program_is_denied_under_its_other_paths():
    assert unattended("curl x", deny=["Terminal(/usr/bin/curl)"]) == DENY
    assert unattended("bash bin/deploy.sh", deny=["Terminal(./bin/deploy.sh)"]) == DENY


@pytest.mark.parametrize(
    ("glob", "path", "allowed", "denied"),
    [
        ("src/**", "src/a/b.py", True, True),
        ("src/", "./src/a.py", True, True),
        ("src/**/*.py", "src/a.py", True, True),
        ("src/*.py", "src/a/b.py", False, False),
        ("src/**", "src/../.env", False, False),
        ("*.pem", "certs/a.pem", False, True),
        (".github", ".github/workflows/ci.yml", False, True),
        (".github/**", "/workspace/task/.github/ci.yml", False, True),
        ("**", "../outside", False, True),
    ],
)
def test_a_path_glob_is_exact_for_allow_and_wide_for_deny(glob, path, allowed, denied):
    write, rule = situation("write_file", path=path), [f"WriteFile({glob})"]
    assert (verdict(write, allow=rule) == AUTO) is allowed
    assert (verdict(write, deny=rule) == DENY) is denied


def test_a_branch_glob_matches_the_target_of_a_merge():
    rule = ["GitMerge(release/*)"]
    assert verdict(situation("git_merge", branch="release/1"), allow=rule) == AUTO
    assert verdict(situation("git_merge", branch="refs/heads/release/1"), deny=rule) == DENY
    assert verdict(situation("git_merge", branch="releases"), allow=rule) == ASK


@pytest.mark.parametrize(
    ("proposal", "rule"),
    [
        (situation(command="cd a && npm test; cd a\n"), "ExactCommand(cd a && npm test; cd a)"),
        (situation(command="grep 'a) b*' f > out"), "ExactCommand(grep 'a) b*' f > out)"),
        (situation("write_file", path="./app/[id].tsx"), "WriteFile(app/[[]id].tsx)"),
        (situation("git_merge", branch="next"), "GitMerge(next)"),
        (situation("open_infra_pr"), "OpenInfraPr()"),
    ],
)
def test_always_allow_writes_the_narrowest_rule(proposal, rule):
    assert narrowest_rule(proposal).pattern == rule
    assert verdict(proposal, allow=[rule]) == AUTO


@pytest.mark.parametrize(
    "other",
    [
        "cd tmp && rm -rf build util",
        "cd tmp && rm -rf build > main.py",
        "cd tmp && rm -rf build; cd tmp",
        "cd tmp && rm -rf build\u00a0",
        "rm -rf build",
        "ls",
    ],
)
def test_an_exact_command_covers_no_other_line(other):
    assert verdict(situation(command=other), allow=["ExactCommand(cd tmp && rm -rf build)"]) == ASK


def test_an_exact_command_lifts_no_other_rule_and_no_ceiling():
    assert verdict(situation(command="ls"), allow=["ExactCommand(ls)"], ask=["Terminal(ls)"]) == ASK
    assert verdict(situation(command="git push"), allow=["ExactCommand(git push)"]) == ASK


@pytest.mark.parametrize(
    ("lists", "cause"),
    [({"deny": ["ExactCommand(ls)"]}, "use Terminal"), ({"allow": ["ExactCommand()"]}, "whole")],
)
def test_an_exact_command_that_would_mislead_is_refused(lists, cause):
    with pytest.raises(BadPermissions, match=cause):
        check_permissions(Permissions(**lists))


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (situation(command="ls && git push"), "always needs a person"),
        (situation("container_remove"), "always needs a person"),
        (situation(command="echo 'a"), "cannot be parsed"),
        (situation(command="ls > ../out"), "outside the workspace"),
        (situation(command="rm -rf $DIR"), "computed argument"),
        (situation(command=""), "no command"),
        (situation(command="ls\nls"), "one line"),
        (situation("propose_execution_plan"), "every later plan"),
        (situation("write_file", path="../out"), "not inside the checkout"),
    ],
)
def test_always_allow_is_refused_with_the_reason(proposal, cause):
    with pytest.raises(NotAllowable, match=cause):
        narrowest_rule(proposal)
