"""Each decision on the way: taken by a flag, asked of the person, or left pending."""

from crewdock_cli.client import Api
from crewdock_cli.containers import propose_and_approve
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.job import Job
from crewdock_cli.run.standing import Stalled
from crewdock_cli.terminal import ask, choose, has_person, say
from crewdock_cli.watch.proposals import show_action, show_architecture, show_reasons
from crewdock_contracts import flow
from crewdock_contracts.actions import Action
from crewdock_contracts.policy import meets_ceiling
from crewdock_contracts.requests import Approve, ConfirmArchitecture, Decide, SendMessage
from crewdock_contracts.resources import Container, Handoff, ProjectArchitecture, Session

_GO_ON = "Go on from where you stopped."


class Unfinished(CannotContinue):
    """The session is sound, and `--resume` can go on with it."""


def granted_by_flag(action: Action, job: Job) -> bool:
    if action.type == "container_network":
        return job.allow_network
    is_plan = action.type == "propose_execution_plan"
    return job.yes and is_plan and not meets_ceiling(action.reasons)


def require_person(question: str, remedy: str) -> None:
    if not has_person():
        raise Unfinished(f"A decision is pending and there is no terminal: {question} {remedy}")


class Decisions:
    def __init__(self, api: Api, job: Job, session: Session) -> None:
        self._api, self._job, self._session = api, job, session
        self._here = f"/sessions/{session.id}"
        self._may_revive = job.resume

    def decide(self, action: Action) -> None:
        show_action(action)
        if granted_by_flag(action, self._job):
            flag = "--allow-network" if action.type == "container_network" else "--yes"
            self._api.send("POST", f"/actions/{action.id}/approve", Approve(reason=f"By {flag}"))
            return
        show_reasons(action)
        require_person(f"approve {action.type}?", _remedy(action))
        say(("Approve it?", "bold yellow"))
        always = [] if meets_ceiling(action.reasons) else ["always allow"]
        self._carry_out(choose("yes", "reject", *always, "quit"), action)

    def accept(self, handoff: Handoff) -> None:
        question = f"Hand over to the {flow.title(handoff.to_agent)}?"
        if not self._job.yes:
            require_person(question, "--yes accepts handoffs.")
            say((question, "bold yellow"))
            _quit_on(choose("yes", "quit"))
        self._api.send("POST", f"/handoffs/{handoff.id}/accept")

    def confirm(self, architecture: ProjectArchitecture) -> None:
        say()
        show_architecture(architecture)
        if not self._job.yes:
            require_person("confirm this architecture?", "--yes confirms it.")
            say(("Confirm this architecture? Its commands will run in the sandbox.", "bold yellow"))
            if _quit_on(choose("yes", "change", "quit")) == "change":
                self._tell(flow.ARCHITECT, ask("What should the Architect change?"))
                return
        seen = ConfirmArchitecture(version=architecture.version)
        self._api.send("POST", f"{self._here}/architecture/confirm", seen)

    def revive(self, stalled: Stalled, as_found: bool) -> None:
        """`--resume` is the wish to retry what it found stalled. The rest is up to the person."""
        if not (stalled.agent or stalled.retry or stalled.restart or stalled.deliver):
            raise Unfinished(stalled.why)
        if self._may_revive and as_found:
            self._may_revive = False
            is_news = self._job.brief and self._job.brief != self._session.brief
            self._try_again(stalled, self._job.brief if is_news else _GO_ON)
        elif has_person():
            self._ask_how_to_go_on(stalled)
        else:
            raise Unfinished(stalled.why)

    def _ask_how_to_go_on(self, stalled: Stalled) -> None:
        say((stalled.why, "bold yellow"))
        if stalled.agent is None:
            _quit_on(choose("try again", "quit"))
            self._try_again(stalled, "")
        elif text := ask(f"Your message to {stalled.agent} (or Enter to quit):"):
            self._try_again(stalled, text)
        else:
            _quit_on("quit")

    def _try_again(self, stalled: Stalled, text: str) -> None:
        for task in stalled.retry:
            self._api.send("POST", f"/tasks/{task.id}/retry")
        if stalled.restart:
            self._restart_container()
        if stalled.deliver:
            self._api.send("POST", f"{self._here}/pull-request")
        if stalled.agent:
            self._tell(stalled.agent, text)

    def _restart_container(self) -> None:
        """With several candidates and none decided, the choice is the Infra Lead's."""
        project_id = self._session.project_id
        if "start" in self._api.get(Container, f"/projects/{project_id}/container").unavailable:
            self._tell(flow.INFRA, "The container is not running. Start it.")
        else:
            propose_and_approve(self._api, project_id, "start")

    def _carry_out(self, choice: str, action: Action) -> None:
        if _quit_on(choice) == "reject":
            reason = ask("Why? The agent is told:")
            self._api.send("POST", f"/actions/{action.id}/reject", Decide(reason=reason or None))
        else:
            always = choice == "always allow"
            self._api.send("POST", f"/actions/{action.id}/approve", Approve(always=always))

    def _tell(self, agent: str, text: str) -> None:
        if text:
            message = SendMessage(agent=agent, text=text, if_busy="queue")
            self._api.send("POST", f"{self._here}/messages", message)


def _quit_on(choice: str) -> str:
    if choice == "quit":
        raise Unfinished("You stopped here.")
    return choice


def _remedy(action: Action) -> str:
    by_hand = f"With `crewdock up` running: crewdock approve {action.id}"
    if action.type == "container_network":
        return f"--allow-network grants it. {by_hand}"
    if action.type == "propose_execution_plan" and not meets_ceiling(action.reasons):
        return f"--yes approves plans. {by_hand}"
    return by_hand
