"""The `Sandbox` of a cluster: one pod, found by its name. A pod that has ended is replaced."""

import contextlib
import secrets
from dataclasses import dataclass, field, replace

from crewdock_broker.sandbox.common.commands import Run
from crewdock_broker.sandbox.common.scripts import NEEDS, READY, first_command
from crewdock_broker.sandbox.common.way_out import Outside
from crewdock_broker.sandbox.kubernetes import failures, names, policies, services
from crewdock_broker.sandbox.kubernetes.channel import Channel, CutOff, NotStarted
from crewdock_broker.sandbox.kubernetes.lacks import LACKS
from crewdock_broker.sandbox.kubernetes.names import MAIN, Json
from crewdock_broker.sandbox.kubernetes.pods import Pods, Waiting, looks
from crewdock_broker.sandbox.kubernetes.proof import Proof
from crewdock_broker.sandbox.kubernetes.reaching import Reaching
from crewdock_broker.sandbox.kubernetes.specs import Specs
from crewdock_broker.sandbox.protocol import (
    KILLED,
    Command,
    NotRunning,
    Observation,
    OnWait,
    Reach,
    SandboxId,
    Spec,
    mark,
)
from crewdock_broker.sandbox.spec import FINGERPRINT
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import CommandResult
from crewdock_contracts.queries import PROCESS_LIMIT
from crewdock_runtime.tasks import Tasks

_FIRST_COMMAND = first_command(
    "CREWDOCK_POD_CLAIM must be the claim that the broker has at CREWDOCK_DATA_DIR, on storage "
    "that keeps each file's owner."
)
_NOT_AGAIN = "The command was cut short, and is not run again."
_STATUS_LAG_SECONDS, _STOP_SECONDS = 20, 90
_STARTS = 3


@dataclass(frozen=True)
class Shared:
    """What all of a broker's sandboxes have in common."""

    pods: Pods
    specs: Specs
    outside: Outside
    reaching: Reaching
    proof: Proof | None
    """None where the operator has accepted an open network."""
    readers: Tasks = field(default_factory=Tasks)
    last_causes: dict[SandboxId, str] = field(default_factory=dict)
    """An evicted pod is soon gone, and takes the reason with it."""


class PodSandbox:
    def __init__(self, shared: Shared, sandbox_id: SandboxId) -> None:
        self._shared, self._id, self._name = shared, sandbox_id, names.name_of(sandbox_id)
        self._cluster = shared.pods.cluster
        self._channel = Channel(self._cluster, self._name)

    async def start(self, spec: Spec, on_wait: OnWait | None = None) -> Observation:
        if spec.resources.limits_processes:
            raise EffectFailed(LACKS[PROCESS_LIMIT])
        waiting, cause = Waiting(on_wait), ""
        for _ in range(_STARTS):
            try:
                return await self._start(spec, waiting)
            except NotRunning as loss:
                cause = str(loss)
        raise EffectFailed(f"The sandbox was lost {_STARTS} times while it started. {cause}")

    async def run(self, command: Command) -> CommandResult:
        way_out = await self._shared.reaching.way_out(self._id)
        return await (way_out.run(command, self._run) if way_out else self._run(command))

    async def kill(self, marked: str) -> None:
        with contextlib.suppress(EffectFailed, TimeoutError):
            await self._channel.kill_marked(marked)

    async def set_reach(self, reach: Reach) -> None:
        if pod := await self._find():
            await self._shared.reaching.set(self._id, pod, reach)
        else:
            await self._shared.reaching.forget(self._id)

    async def stop(self) -> None:
        """A pod past its deadline is ended by its kubelet, and stays to show that it was there."""
        await self._cluster.patch("pods", self._name, {"spec": {"activeDeadlineSeconds": 1}})
        await self._shared.reaching.pause(self._id)
        if not await self._until_ended(_STOP_SECONDS):
            raise EffectFailed(f"The pod {self._name} has not stopped. Its node may be lost.")

    async def remove(self) -> None:
        await self._cluster.delete("pods", self._name)
        await self._shared.reaching.forget(self._id)
        await self._shared.pods.remove(self._name)
        self._shared.last_causes.pop(self._id, None)

    async def observe(self) -> Observation:
        return await self._observation(await self._find())

    async def _start(self, spec: Spec, waiting: Waiting) -> Observation:
        """`NotRunning` means that the pod was lost through no fault of its own: try again."""
        shared, found = self._shared, await self._find()
        is_adopted = found is not None and _fits(found, spec)
        if not is_adopted:
            await self._make_way(found, spec, waiting)
        wanted = shared.specs.sandbox(self._id, spec, shared.outside.bundle())
        pod = await shared.pods.bring_up(wanted, waiting, patient=self._id.checkout is not None)
        shared.last_causes.pop(self._id, None)
        try:
            await self._try_out(spec, is_adopted)
        except EffectFailed:
            now = await self._find()
            if cause := failures.taken(now) if now else failures.REMOVED:
                raise NotRunning(cause) from None
            raise
        return await self._observation(pod)

    async def _make_way(self, old: Json | None, spec: Spec, waiting: Waiting) -> None:
        """A grant outlasts a stop, but not a removal or another spec."""
        if self._shared.proof:
            await self._shared.proof.require(waiting)
        await self._cluster.put("networkpolicies", policies.closed())
        if old:
            await self._cluster.delete("pods", self._name)
        if old is None or _fingerprint(old) != spec.fingerprint:
            await self._shared.reaching.forget(self._id)

    async def _try_out(self, spec: Spec, is_adopted: bool) -> None:
        writable = [mount.target for mount in spec.mounts if not mount.read_only]
        try:
            answer = await self._channel.run_briefly(_FIRST_COMMAND, "sh", *writable)
        except TimeoutError:
            answer = "A first command did not finish in time."
        except (NotStarted, CutOff) as failure:
            cause = await self._until_ended(_STATUS_LAG_SECONDS)
            if cause and is_adopted:
                raise NotRunning(cause) from None
            answer = cause or str(failure)
        if '"sh": executable file not found' in answer:
            answer = f"It has no shell. {NEEDS}"
        if answer != READY:
            raise EffectFailed(f"{spec.image} cannot be a sandbox. {answer}")
        ready_s = self._shared.pods.settings.service_ready_seconds
        await services.until_ready(self._cluster, self._name, spec.services, ready_s)

    async def _run(self, command: Command) -> CommandResult:
        own = mark("carried", secrets.token_hex(8))
        run = Run(replace(command, marks=command.marks + own), self._channel.kill_marked)
        try:
            carried = self._channel.start(run.argv, run.variables, command.input)
            result = await run.to_end(carried, self._shared.readers)
        except NotStarted as failure:
            if await self._until_ended(_STATUS_LAG_SECONDS):
                raise NotRunning("The sandbox is not running.") from None
            raise EffectFailed(f"The command did not start. {failure}") from None
        except CutOff:
            await self.kill(own)
            raise
        if result.exit_code != KILLED or result.interrupted or not (cause := await self._death()):
            return result
        told = f"\n[The sandbox has ended. {cause} {_NOT_AGAIN}]\n"
        command.on_output(told.encode())
        return result.model_copy(update={"output": result.output + told})

    async def _death(self) -> str | None:
        with contextlib.suppress(EffectFailed, TimeoutError):
            with contextlib.suppress(NotStarted, CutOff):
                if await self._channel.run_briefly(f"echo {READY}") == READY:
                    return None
            return await self._until_ended(_STATUS_LAG_SECONDS)
        return None

    async def _until_ended(self, limit_s: float) -> str | None:
        """The cause. A pod's status tells of an end some time after it."""
        async for _ in looks(limit_s):
            pod = await self._find()
            if cause := failures.ended(pod) if pod else self._last_cause():
                return cause
        return None

    async def _observation(self, pod: Json | None) -> Observation:
        if pod is None or "deletionTimestamp" in pod["metadata"]:
            cause = failures.ended(pod) if pod else self._last_cause()
            is_known = pod or self._id in self._shared.last_causes
            return Observation("missing", cause=cause, mishap=cause if is_known else None)
        status, cause = failures.status_of(pod, MAIN), failures.ended(pod)
        is_running = not cause and "running" in status.get("state", {})
        return Observation(
            "running" if is_running else "exited",
            container_id=pod["metadata"]["uid"],
            image=next(c["image"] for c in pod["spec"]["containers"] if c["name"] == MAIN),
            image_id=status.get("imageID"),
            fingerprint=_fingerprint(pod),
            network=await self._shared.reaching.has_whole_network(self._id, pod),
            cause=None if is_running else cause or "Its pod has not started.",
            trouble=await services.trouble(self._cluster, pod) if is_running else None,
            mishap=cause,
        )

    def _last_cause(self) -> str:
        return self._shared.last_causes.get(self._id, failures.REMOVED)

    async def _find(self) -> Json | None:
        return await self._cluster.find("pods", self._name)


def _fits(pod: Json, spec: Spec) -> bool:
    is_whole = not failures.ended(pod) and not services.stopped_in(pod)
    is_stopping = "activeDeadlineSeconds" in pod["spec"]
    return is_whole and not is_stopping and _fingerprint(pod) == spec.fingerprint


def _fingerprint(pod: Json) -> str:
    return str(pod["metadata"]["annotations"][FINGERPRINT])
