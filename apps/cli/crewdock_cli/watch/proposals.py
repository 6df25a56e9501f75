"""What a person is asked to decide, shown whole and exactly as it is stored."""

import json
from typing import Any

from crewdock_cli.terminal import one_line, quoted, say
from crewdock_contracts.actions import Action, ExecutionPlan, OpenInfraPr
from crewdock_contracts.architecture import Architecture, Module
from crewdock_contracts.policy import AllowRule
from crewdock_contracts.resources import Task
from crewdock_contracts.runs import ArchitectureOrigin, SessionArchitecture

NETWORK_WARNING = "The internet, this host and its LAN become reachable from the sandbox."
SECRETS_WARNING = "Setup also runs the install scripts of an agent's change, which can read them."
_ORIGINS: dict[ArchitectureOrigin, str] = {
    "given": "the file that was given",
    "repository": "the repository's crewdock.yaml",
    "architect": "the Architect",
    "project": "the project",
    "draft": "the repository's manifests",
}


def show_action(action: Action, task: Task | None = None) -> None:
    who = action.proposed_by.id if action.proposed_by.kind != "user" else "a person"
    say()
    say((f"{action.type}, proposed by {who}", "bold yellow"), (f"  {action.id}", "dim"))
    if task:
        say(f"For the task: {one_line(task.title)}")
    for line in what_will_run(action):
        say(line)


def show_rule(rule: AllowRule, lead: str) -> None:
    say((f"{lead} ", "bold"), rule.pattern)
    say((f"It covers {rule.covers}, anywhere in the project.", "dim"))


def show_reasons(action: Action) -> None:
    say(("Why it needs a decision:", "dim"))
    for reason in action.reasons:
        say((f"  {reason.stage:<12} {one_line(reason.text, 1000)}", "dim"))


def what_will_run(action: Action) -> list[str]:
    match action.type:
        case "propose_execution_plan":
            return _plan(ExecutionPlan.model_validate(action.payload))
        case "open_infra_pr":
            request = OpenInfraPr.model_validate(action.payload)
            files = [_field(f"file {file.path!r}", file.content) for file in request.files]
            return [_field("title", request.title), *files]
        case "container_network" if action.payload.get("network") != "none":
            return [*_fields(action.payload), NETWORK_WARNING]
        case "image_build" if action.payload.get("network"):
            return [*_fields(action.payload), NETWORK_WARNING]
        case "grant_secrets":
            return [*_fields(action.payload), SECRETS_WARNING]
        case _:
            return _fields(action.payload)


def show_proposal(architecture: SessionArchitecture) -> None:
    """With what has changed since a maintainer last confirmed one."""
    if architecture.proposed and architecture.origin:
        say((f"The architecture, from {_ORIGINS[architecture.origin]}:", "bold"))
        show_architecture(architecture.proposed, architecture.previous)


def show_architecture(architecture: Architecture, previous: Architecture | None = None) -> None:
    before = {module.name: _settings(module) for module in previous.modules} if previous else {}
    for module in architecture.modules:
        say((f"Module {module.name}", "bold"))
        now, was = _settings(module), before.pop(module.name, {})
        for name, value in now.items():
            is_new = previous is not None and was.get(name) != value
            say(_inline(name, value), ("  (changed)" if is_new else "", "yellow"))
        for name in was.keys() - now.keys():
            say((_inline(name, "(removed)"), "yellow"))
        if not module.test_command:
            say(("  It has no test command, so its work will be reported as untested.", "yellow"))
    for name in before:
        say((f"Module {name} is removed.", "yellow"))
    if architecture.network == "egress":
        say("Its setup needs the network, which is a decision of its own.")
    if hosts := ", ".join(architecture.allowed_hosts):
        say(f"It asks for these hosts, which is a decision of its own: {hosts}")


def _settings(module: Module) -> dict[str, str]:
    fields = module.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    return {
        name.replace("_", " "): v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)
        for name, v in fields.items()
    }


def _plan(plan: ExecutionPlan) -> list[str]:
    lines = [f"agents at once: {plan.agents}"] if plan.agents else []
    for number, task in enumerate(plan.tasks, 1):
        after = f", after: {', '.join(map(str, task.depends_on))}" if task.depends_on else ""
        after += ", a retry of the blocked task" if task.retry else ""
        after += f", cancels: {task.replaces}" if task.replaces else ""
        heading = one_line(f"{number}. {task.title} (module {task.module}{after})", 10_000)
        lines += [heading, quoted(task.description)]
    return lines


def _fields(payload: dict[str, Any]) -> list[str]:
    return [_field(name, value) for name, value in payload.items() if value is not None]


def _field(name: str, value: object) -> str:
    if isinstance(value, str):
        return f"{name}:\n{quoted(value)}"
    return f"{name}: {json.dumps(value, ensure_ascii=False)}"


def _inline(name: str, text: str) -> str:
    return f"  {name}:\n{quoted(text)}" if "\n" in text else f"  {name + ':':<16}{text}"
