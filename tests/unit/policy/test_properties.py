from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewdock_api.policy.rules.decide import decide, minimum_role
from crewdock_api.policy.rules.patterns import name_of
from crewdock_api.policy.rules.permissions import NotAllowable, narrowest_rule
from crewdock_contracts.policy import ACTION_TYPES, ROLES, Permissions, reaches
from tests.unit.policy.judging import ASK, AUTO, DENY, situation, supervised, unattended

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)

STRICTNESS = [AUTO, ASK, DENY]
LEADING_WORDS = ("ls", "cd", "echo", "git", "git push", "npm test:*", "curl", "sudo", "sh", "env")
PATTERNS = [f"{name_of(kind)}()" for kind in ACTION_TYPES] + [
    *(f"Terminal({words})" for words in LEADING_WORDS),
    "GitMerge(**)",
]
COMMANDS = [
    *("ls", "cd src", "cd ..", "cd /workspace", "echo x > out", "echo x > ../out", "npm test"),
    *("curl x", "env curl x", "sh -c 'ls; curl x'", "git push", "git $VERB", "$TOOL", "sudo ls"),
    *("A=1", "A=1 ls", "echo $(curl x)", "echo `ls`", "make", "[ -f a ]", r"\curl x", "(ls)"),
]

patterns = st.lists(st.sampled_from(PATTERNS), max_size=6)
few_patterns = st.lists(st.sampled_from(PATTERNS), max_size=2)
permissions = st.builds(Permissions, allow=patterns, ask=few_patterns, deny=few_patterns)
autonomy = st.dictionaries(st.sampled_from([*ACTION_TYPES, "*"]), st.sampled_from(STRICTNESS))
circumstances = st.fixed_dictionaries(
    {
        "proposer": st.sampled_from(["user", "agent", "server"]),
        "sandboxed": st.booleans(),
        "local_repository": st.booleans(),
    }
)
commands = st.sampled_from(COMMANDS)
at_a_ceiling = st.sampled_from(
    [
        situation("container_remove"),
        situation("container_network", grants_network=True),
        situation("git_merge", branch="main", protected=True),
        situation("propose_execution_plan", dev_agents=5, dev_agent_cap=4),
        *(situation(command=line) for line in ("git push", "sudo ls", "sh -c 'npm publish'", "$X")),
    ]
)


@seeded
@given(at_a_ceiling, circumstances, autonomy, permissions)
def test_nothing_lifts_a_ceiling(proposal, known, rules, lists):
    proposal = proposal.model_copy(update=known)
    assert decide(proposal, rules, lists).verdict != AUTO
    assert decide(proposal, {"*": AUTO}, Permissions(allow=PATTERNS)).verdict == ASK


@seeded
@given(st.sampled_from(ACTION_TYPES), circumstances, autonomy, permissions)
def test_nothing_lifts_a_role_denial(kind, known, rules, lists):
    # The server takes the steps of a plan, and asks for what they need, for any developer.
    needed = "developer" if known["proposer"] == "server" else minimum_role(situation(kind))
    for role in (role for role in ROLES if not reaches(role, needed)):
        proposal = situation(kind, role=role, command="ls", protected=True, **known)
        assert decide(proposal, rules, lists).verdict == DENY


@seeded
@given(
    st.lists(commands, min_size=1, max_size=4),
    commands,
    st.integers(0, 4),
    st.sampled_from(["; ", " && ", " || ", " | ", "\n", " & "]),
    st.booleans(),
    permissions,
)
def test_adding_a_command_never_makes_a_line_more_lenient(line, added, at, joint, sandboxed, lists):
    def strictness(parts):
        proposal = situation(command=joint.join(parts), sandboxed=sandboxed)
        return STRICTNESS.index(decide(proposal, {}, lists).verdict)

    longer = [*line[:at], added, *line[at:]]
    assert strictness(longer) >= max(strictness(line), strictness([added]))


SCRAPS = [*"'\"`$(){}[]<>|&;#\\\n *=!é\0", "ls ", "sh -c ", "env ", "<<E\n", "\nE\n", "git ", "-c "]


@seeded
@given(st.lists(st.sampled_from(SCRAPS), max_size=20).map("".join))
def test_any_text_gets_a_verdict_and_always_allow_covers_it_or_refuses(line):
    assert unattended(line) in (AUTO, ASK)
    with suppress(NotAllowable):
        rules = [narrowest_rule(situation(command=line)).pattern]
        assert supervised(line, allow=rules) == AUTO
        assert supervised(f"{line} more", allow=rules) == ASK
