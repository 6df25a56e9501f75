from crewdock_cli.terminal import say
from crewdock_cli.watch.feed import read_news
from crewdock_cli.watch.proposals import NETWORK_WARNING, show_action
from crewdock_cli.watch.view import View
from crewdock_contracts.events import AgentResponse
from crewdock_contracts.turns import TextDelta
from tests.unit.cli.samples import action, event


def test_markup_and_escapes_stay_text(capsys):
    say("[bold]a[/nope] :smile: \x1b[2J\x9b\r\u202e\ud800 é")

    assert capsys.readouterr().out == "[bold]a[/nope] :smile: \\x1b[2J\\x9b\\r\\u202e\\ud800 é\n"


def test_an_approval_shows_the_whole_command_and_no_line_of_it_can_hide(capsys):
    command = f"rm -rf build\r\x1b[2Kls {'x' * 5000}\nApprove it?"

    show_action(action("terminal", {"command": command, "timeout_s": 5}))

    shown = capsys.readouterr().out
    assert f"  | rm -rf build\\r\\x1b[2Kls {'x' * 5000}\n  | Approve it?\ntimeout_s: 5" in shown


def test_a_network_approval_says_what_becomes_reachable(capsys):
    show_action(action("container_network", {"network": "egress"}))

    assert NETWORK_WARNING in capsys.readouterr().out


def test_a_model_cannot_pose_as_the_server(capsys):
    View().show(event(AgentResponse(text="Done.\ncrewdock     Gates passed")), print)
    View().show(event(AgentResponse(text="The start failed.", origin="server")), print)

    speakers = [line[:12].strip() for line in capsys.readouterr().out.splitlines() if line]
    assert speakers == ["architect", "", "crewdock"]


def test_a_stream_reads_the_same_wherever_it_is_cut():
    stored = event(AgentResponse(text="one\u2028line é"))
    delta = TextDelta(
        session_id="s", agent="a", thread="a", turn_id="t", stream_id="1", offset=0, text="hi"
    )
    stream = (
        f"retry: 1000\n\nevent: delta\ndata: {delta.model_dump_json()}\n\n: alive\n\n"
        f"event: newer\ndata: 1\n\nid: 1\ndata: {stored.model_dump_json()}\n\ndata: {{"
    ).encode()

    for cut in range(len(stream)):
        assert list(read_news([stream[:cut], stream[cut:]])) == [delta, stored]
