import asyncio
import re
from pathlib import Path

import pytest

from crewdock_contracts import subjects
from crewdock_contracts.limits import COMMAND_BYTES, MIB, STORED_OUTPUT_BYTES
from tests.integration.sandbox.harness import command
from tests.integration.sandbox.test_crashes import report_again
from tests.support.waiting import eventually

ESCAPERS = "setsid sleep 601 & (setsid sleep 602 >/dev/null 2>&1 &); (env -i sleep 603 &); "


async def test_a_command_gives_its_exit_code_and_both_streams_in_order(sandbox):
    result = await sandbox.run("pwd; echo two >&2; printf three; exit 7")

    assert (result.exit_code, result.output) == (7, "/workspace/project\ntwo\nthree")


async def test_a_command_that_reads_its_input_does_not_hang(sandbox):
    assert await sandbox.output("cat; echo done") == "done\n"


async def test_bash_is_used_where_the_image_has_it(python):
    assert await python.output("words=(a b); echo ${words[1]}") == "b\n"


async def test_a_syntax_error_is_the_commands_own_failure(sandbox):
    result = await sandbox.run("echo 'unclosed")

    assert result.exit_code == 2
    assert result.output


async def test_a_command_line_at_the_limit_runs_verbatim(sandbox):
    text = "$é\\" * ((COMMAND_BYTES - 12) // 4)

    assert await sandbox.output(f"printf %s '{text}'") == text


async def test_a_background_process_does_not_hold_up_the_result(sandbox):
    result = await sandbox.run("sleep 600 & echo started", timeout_s=3600)

    assert (result.exit_code, result.output) == (0, "started\n")
    await eventually(lambda: sandbox.processes("sleep 600"))


async def test_a_background_server_can_go_on_logging(sandbox):
    server = "until [ -e go ]; do sleep 0.1; done; head -c 5000000 /dev/zero && touch logged"
    await sandbox.output(f"({server}) &")
    await eventually(lambda: len(sandbox.processes("cat")) and not relays(sandbox), "the handover")

    await sandbox.output("touch go")

    await eventually((sandbox.checkout / "logged").exists)


def relays(sandbox):
    [container] = sandbox.containers()
    return container.exec_run(
        ["sh", "-c", r"grep -las 'RELAY=\[relay' /proc/[0-9]*/environ"]
    ).output


SESSION = "read -r _ _ _ _ _ session _ </proc/self/stat; echo $session"


async def next_in_the_same_shell(sandbox, line):
    """A shell is free a moment after its result, and a command that comes sooner opens another."""

    async def shared():
        first, second = await sandbox.output(f"{line}; {SESSION}"), await sandbox.output(SESSION)
        return first == second and first

    return await eventually(shared, "two commands in one shell")


async def test_commands_follow_one_another_in_one_shell_and_inherit_nothing(sandbox):
    look = "pwd; umask; ulimit -n; echo ${LEFT:-unset}"
    before = await sandbox.output(look)

    await next_in_the_same_shell(sandbox, "cd /; umask 077; ulimit -n 50; export LEFT=1")

    assert await sandbox.output(look) == before


async def test_a_command_that_kills_its_group_spares_what_an_earlier_one_left(sandbox):
    await next_in_the_same_shell(sandbox, "true")
    await sandbox.output("sleep 710 >/dev/null 2>&1 &")

    assert (await sandbox.run("kill 0")).exit_code != 0

    assert sandbox.processes("sleep 710")
    assert await sandbox.output("echo next") == "next\n"


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
async def test_a_waiting_shell_that_was_killed_or_frozen_is_replaced(sandbox, signal):
    shell = await next_in_the_same_shell(sandbox, "true")
    [container] = sandbox.containers()
    assert container.exec_run(["sh", "-c", f"kill -{signal} {shell}"]).exit_code == 0

    assert await sandbox.output(f"echo once >>ran-{signal}; cat ran-{signal}") == "once\n"


@pytest.mark.parametrize("in_a_used_shell", [False, True])
async def test_a_timeout_kills_the_whole_tree_and_spares_others(sandbox, in_a_used_shell):
    await sandbox.output("sleep 700 &")
    if in_a_used_shell:
        await next_in_the_same_shell(sandbox, "true")

    result = await sandbox.run(f"{ESCAPERS} sleep 604", timeout_s=1)

    assert (result.timed_out, result.interrupted, result.exit_code) == (True, False, 124)
    assert not [name for name in sandbox.processes("sleep 60") if name != "sleep 600"]
    assert sandbox.processes("sleep 700")


async def test_cancel_kills_the_whole_tree_and_keeps_the_output_so_far(sandbox):
    action = await sandbox.send(command(f"{ESCAPERS} trap '' TERM; echo so far; sleep 604"))
    await sandbox.until_output(action, "so far")

    await sandbox.cancel(action)

    result = (await sandbox.outcome(action)).result
    assert (result["interrupted"], result["exit_code"], result["output"]) == (True, 137, "so far\n")
    assert not [name for name in sandbox.processes("sleep 60") if name != "sleep 600"]


async def test_a_cancel_at_any_moment_of_the_start_leaves_nothing_running(busybox):
    for delay_ms in range(0, 100, 12):
        action = await busybox.send(command("sleep 605"))
        await asyncio.sleep(delay_ms / 1000)
        await busybox.cancel(action)

        result = (await busybox.outcome(action)).result
        assert result.get("interrupted") or "before it started" in result["error"]
    assert not busybox.processes("sleep 605")


async def test_an_action_that_arrives_after_its_cancel_never_runs(busybox):
    await busybox.cancel("overtaken")
    assert (await busybox.outcome("overtaken")).status == "failed"

    assert (await report_again(busybox, command("touch too-late"), "overtaken")).status == "failed"
    assert not (busybox.checkout / "too-late").exists()


async def test_a_command_that_has_used_up_the_process_limit_is_still_killed(broker):
    project = await broker.running(processes=32)
    hog = "(for i in $(seq 40); do sleep 606 & done) 2>/dev/null; sleep 606 & echo full; wait"
    action = await project.send(command(hog))
    await project.until_output(action, "full")

    await project.cancel(action)

    assert (await project.outcome(action)).result["interrupted"]
    assert await project.output("echo room") == "room\n"
    assert not project.processes("sleep 606")


async def test_a_command_is_killed_even_if_the_main_process_is_suspended(broker):
    project = await broker.running()

    result = await project.run("kill -STOP -1; sleep 607", timeout_s=1)

    assert result.timed_out
    assert "could not be killed" not in result.output
    assert not project.processes("sleep 607")


async def test_a_command_that_kills_its_own_group_does_not_succeed(sandbox):
    assert (await sandbox.run("kill -9 0")).exit_code == 137
    assert await sandbox.output("echo alive") == "alive\n"


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's /proc")
async def test_200_mb_of_output_keep_head_and_tail_in_flat_memory(busybox):
    def peak_bytes():
        status = Path(f"/proc/{busybox.broker.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    before = peak_bytes()
    action = await busybox.send(command("echo head; head -c 200000000 /dev/zero; echo tail"))
    result = (await busybox.outcome(action)).result

    assert result["output"].startswith("head\n")
    assert result["output"].endswith("tail\n")
    assert result["dropped_bytes"] == 200_000_010 - STORED_OUTPUT_BYTES
    assert peak_bytes() - before < 50 * MIB
    assert all(len(p.text) < 17_000 for p in busybox.api.of(subjects.PROGRESS, action_id=action))


async def test_nul_invalid_utf8_and_surrogates_become_text(sandbox):
    output = await sandbox.output(r"printf 'a\000b\377c\355\240\200d\036'")

    assert re.fullmatch("a\ufffdb\ufffdc\ufffd+d\x1e", output)


async def test_a_secret_of_the_broker_is_masked_if_it_turns_up(busybox):
    assert await busybox.output("echo forge-token-of-the-$(echo broker)") == "[masked]\n"


async def test_more_commands_run_at_once_than_the_broker_has_threads(busybox):
    await busybox.output("mkfifo barrier")
    waiting = [await busybox.send(command(f"touch in-{n}; : <barrier")) for n in range(40)]
    await eventually(lambda: len(list(busybox.checkout.glob("in-*"))) == 40)

    await busybox.output("sleep 608 >barrier &")

    assert {(await busybox.outcome(action)).result["exit_code"] for action in waiting} == {0}


async def test_a_command_without_a_container_says_so(broker):
    assert "not running" in await broker.project().failure(command("true"))
