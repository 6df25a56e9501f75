import pytest

from crewdock_api.policy.rules.decide import decide, minimum_role
from crewdock_contracts.policy import ACTION_TYPES, Permissions, Situation
from tests.unit.policy.judging import ASK, AUTO, DENY, situation, verdict


def test_only_sandbox_work_setup_and_gates_are_open_to_a_developer():
    open_to_developers = {
        kind for kind in ACTION_TYPES if minimum_role(situation(kind)) == "developer"
    }
    assert open_to_developers == {
        "terminal",
        "write_file",
        "git_commit",
        "run_setup",
        "run_gate",
        "background",
        "forge_comment",
        "forge_status",
    }


def test_a_decision_holds_each_stage_and_the_verdict_after_it():
    proposal = situation(command="git push", sandboxed=True)
    decision = decide(proposal, {"*": ASK}, Permissions(allow=["Terminal(git)"]))

    assert [(reason.stage, reason.verdict) for reason in decision.reasons] == [
        ("role", ASK),
        ("base", AUTO),
        ("autonomy", ASK),
        ("permissions", AUTO),
        ("ceilings", ASK),
    ]
    assert "`Terminal(git)`" in decision.reasons[3].text
    assert "`git push` pushes or publishes" in decision.reasons[4].text


def test_a_role_denial_names_both_roles_and_ends_the_decision():
    [reason] = decide(situation("container_start", role="developer"), {}, Permissions()).reasons
    assert reason.verdict == DENY
    assert "needs maintainer" in reason.text
    assert "is developer" in reason.text


def test_the_sandbox_approves_only_the_work_that_stays_inside_it():
    proposals = [situation(kind, sandboxed=True, grants_network=True) for kind in ACTION_TYPES]
    approved = {proposal.action_type for proposal in proposals if verdict(proposal) == AUTO}
    assert approved == {
        "terminal",
        "write_file",
        "git_commit",
        "revoke_grant",
        "background",
        "mcp_list",
    }


def test_a_pull_request_is_approved_only_on_a_local_repository():
    assert verdict(situation("open_pr", local_repository=True)) == AUTO
    assert verdict(situation("open_pr")) == ASK


def test_revoking_the_network_needs_no_approval():
    assert verdict(situation("container_network", proposer="user")) == AUTO


@pytest.mark.parametrize("kind", ["run_setup", "run_gate", "git_commit", "git_merge"])
def test_a_step_of_an_approved_plan_runs_for_a_developer(kind):
    assert verdict(situation(kind, proposer="server", role="developer")) == AUTO
    assert verdict(situation(kind, proposer="server", role="viewer")) == DENY
    assert verdict(situation(kind)) == ASK


def test_a_step_of_a_plan_is_still_under_permissions_and_ceilings():
    assert verdict(situation("run_gate", proposer="server"), deny=["RunGate()"]) == DENY
    assert verdict(situation("git_merge", proposer="server", protected=True)) == ASK
    assert (
        verdict(situation("git_merge", proposer="server", protected=True, role="developer")) == DENY
    )


def test_a_specific_autonomy_rule_beats_the_wildcard():
    assert verdict(situation("container_start"), {"*": DENY, "container_start": AUTO}) == AUTO
    assert verdict(situation("container_stop"), {"*": DENY, "container_start": AUTO}) == DENY


@pytest.mark.parametrize("proposer", ["user", "server"])
@pytest.mark.parametrize("mode", [AUTO, DENY])
def test_autonomy_is_read_only_for_agents(proposer, mode):
    assert verdict(situation("container_stop", proposer=proposer), {"*": mode}) == ASK


def test_deny_comes_before_ask_and_ask_before_allow():
    start, rule = situation("container_start"), ["ContainerStart()"]
    assert verdict(start, allow=rule, ask=rule, deny=rule) == DENY
    assert verdict(start, {"container_start": AUTO}, allow=rule, ask=rule) == ASK
    assert verdict(start, {"container_start": ASK}, allow=rule) == AUTO


def test_a_plan_within_the_cap_can_be_approved_by_a_rule():
    plan = situation("propose_execution_plan", dev_agents=4, dev_agent_cap=4)
    assert verdict(plan, {"*": AUTO}) == AUTO


def test_stored_facts_replay_to_the_same_decision():
    proposal = situation(command="npm test && sudo ls", sandboxed=True)
    stored = Situation.model_validate_json(proposal.model_dump_json())
    assert decide(stored, {}, Permissions()) == decide(proposal, {}, Permissions())


def test_a_reason_stays_short_and_carries_no_terminal_escape():
    decision = decide(situation(command="sudo '\x1b[2J' " + "x" * 5000), {}, Permissions())
    assert all(len(r.text) < 300 and r.text.isprintable() for r in decision.reasons)
