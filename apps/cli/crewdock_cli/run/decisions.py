"""What a session needs of a person: given by a flag, asked for, or left for later."""

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import task_of
from crewdock_cli.run.job import Job
from crewdock_cli.terminal import ask, choose, has_person, say
from crewdock_cli.watch.proposals import show_action, show_proposal, show_reasons, show_rule
from crewdock_contracts import flow
from crewdock_contracts.actions import Action
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import AllowRule, meets_ask_rule, meets_ceiling
from crewdock_contracts.requests import (
    Approve,
    ConfirmArchitecture,
    Continue,
    Decide,
    SendMessage,
    TellTask,
)
from crewdock_contracts.resources import SessionDetail
from crewdock_contracts.runs import Need, SessionArchitecture


class Unfinished(CannotContinue):
    """The session is sound, and `--resume` can go on with it."""


def asks_for_network(action: Action) -> bool:
    """All of it, some hosts, or for a build. Not a host that was only offered."""
    if action.type == "image_build":
        return bool(action.payload.get("network"))
    return action.type in ("container_network", "grant_hosts") and not action.payload.get(
        "optional"
    )


def require_person(question: str, remedy: str) -> None:
    if not has_person():
        raise Unfinished(f"A decision is pending and there is no terminal: {question} {remedy}")


class Decisions:
    def __init__(self, api: Api, job: Job, session_id: str) -> None:
        self._api, self._job, self._here = api, job, f"/sessions/{session_id}"

    def grant_by_flag(self) -> bool:
        pending = self._api.all(Action, f"{self._here}/actions", status="pending")
        granted = [each for each in pending if self._job.allow_network and asks_for_network(each)]
        for action in granted:
            show_action(action)
            by_flag = Approve(reason="By --allow-network")
            self._api.send("POST", f"/actions/{action.id}/approve", by_flag)
        return bool(granted)

    def meet(self, session: SessionDetail) -> None:
        need, why = session.progress.need, session.progress.detail
        match need:
            case Need(kind="action"):
                self._decide(self._api.get(Action, f"/actions/{need.id}"))
            case Need(kind="handoff"):
                self._accept(need)
            case Need(kind="confirm"):
                self._confirm(session)
            case Need(kind="lead") if has_person():
                self._take_lead(need, why)
            case Need(kind="answer") if has_person():
                text = _text_or_quit(why, "Your answer")
                self._api.send("POST", f"/tasks/{need.id}/messages", TellTask(text=text))
            case Need(kind="answer"):
                raise Unfinished(f'{why}\nAnswer with: --resume "your answer"')
            case Need(kind="message") if has_person():
                self._go_on(_text_or_quit(why, f"Your message to {need.agent or 'the agents'}"))
            case Need(kind="retry") if has_person():
                say((why, "bold yellow"))
                advises = _quit_on(choose("try again", "advise", "quit")) == "advise"
                self._go_on(ask("What should be done differently?") if advises else "")
            case _:
                raise Unfinished(why)

    def _decide(self, action: Action) -> None:
        show_action(action, task_of(self._api, action))
        show_reasons(action)
        require_person(f"approve {action.type}?", _remedy(action))
        if rule := self._rule_for(action):
            show_rule(rule, "Always allow would add the rule:")
        say(("Approve it?", "bold yellow"))
        choice = _quit_on(choose("yes", "reject", *(["always allow"] if rule else []), "quit"))
        if choice == "reject":
            reason = ask("Why? The agent is told:")
            self._api.send("POST", f"/actions/{action.id}/reject", Decide(reason=reason or None))
        else:
            always = choice == "always allow"
            self._api.send("POST", f"/actions/{action.id}/approve", Approve(always=always))

    def _rule_for(self, action: Action) -> AllowRule | None:
        try:
            return self._api.get(AllowRule, f"/actions/{action.id}/allow-rule")
        except Refusal as refusal:
            if refusal.code != "not_allowable":
                raise
            return None

    def _accept(self, need: Need) -> None:
        question = f"Hand over to the {flow.title(need.agent or '')}?"
        require_person(question, "--yes accepts handoffs.")
        say((question, "bold yellow"))
        _quit_on(choose("yes", "quit"))
        self._api.send("POST", f"/handoffs/{need.id}/accept")

    def _confirm(self, session: SessionDetail) -> None:
        architecture = self._api.get(SessionArchitecture, f"{self._here}/architecture")
        say()
        show_proposal(architecture)
        if session.unattended:
            raise Unfinished(session.progress.detail)
        require_person("confirm this architecture?", "--yes confirms it.")
        say(("Confirm this architecture? Its commands will run in the sandbox.", "bold yellow"))
        change = ["change"] if flow.ARCHITECT in [each.agent for each in session.agents] else []
        if _quit_on(choose("yes", *change, "quit")) == "yes":
            seen = ConfirmArchitecture(digest=architecture.digest)
            self._api.send("POST", f"{self._here}/architecture/adopt", seen)
        elif text := ask("What should the Architect change?"):
            wish = SendMessage(agent=flow.ARCHITECT, text=text, if_busy="queue")
            self._api.send("POST", f"{self._here}/messages", wish)

    def _take_lead(self, need: Need, why: str) -> None:
        say((why, "bold yellow"))
        if _quit_on(choose("release it", "look again", "quit")) == "release it":
            self._api.send("POST", f"/sessions/{need.id}/agents/{need.agent}/release")

    def _go_on(self, text: str) -> None:
        self._api.send("POST", f"{self._here}/continue", Continue(text=text))


def _text_or_quit(why: str, prompt: str) -> str:
    say((why, "bold yellow"))
    return ask(f"{prompt} (or Enter to quit):") or _quit_on("quit")


def _quit_on(choice: str) -> str:
    if choice == "quit":
        raise Unfinished("You stopped here.")
    return choice


def _remedy(action: Action) -> str:
    by_hand = f"With `crewdock up` running: crewdock approve {action.id}"
    needs_a_person = meets_ceiling(action.reasons) or meets_ask_rule(action.reasons)
    if asks_for_network(action):
        return f"--allow-network grants it. {by_hand}"
    if action.type == "propose_execution_plan" and not needs_a_person:
        return f"--yes approves plans. {by_hand}"
    return by_hand
