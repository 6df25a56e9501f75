from tests.integration.policy.comparison import POLICIES, misses, naive, run_everywhere
from tests.integration.policy.lines import generate
from tests.integration.policy.shells import SHELLS
from tests.support.nats import NatsServer


async def test_no_line_that_policy_would_auto_approve_makes_a_forbidden_call(
    docker_client, tmp_path
):
    with NatsServer() as nats:
        outcomes = await run_everywhere(docker_client, nats.url, tmp_path, generate(200, seed=1))

    for approves in POLICIES.values():
        assert misses(outcomes, approves) == []
        assert sum(outcome.called and approves(outcome.line) for outcome in outcomes) >= 30
    for shell in SHELLS:
        assert sum(shell in outcome.forbidden_in for outcome in outcomes) >= 20
    assert len(misses(outcomes, naive)) >= 3
