"""Names what the cluster did to a pod, from the pod's status or the API's refusal."""

import re

from crewdock_broker.sandbox.common.services import out_of_memory
from crewdock_broker.sandbox.kubernetes.names import MAIN, Json

REMOVED = "Its pod was deleted."
_CANNOT_PULL = ("ErrImagePull", "ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName")
_CANNOT_CREATE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_STOPPED = "DeadlineExceeded"
_MIB_IN = {"Mi": 1, "Gi": 1024}


def spent_quota(refusal: str) -> str | None:
    _, found, figures = refusal.partition("exceeded quota: ")
    return f"The namespace's quota is spent: {figures}." if found else None


def refused(refusal: str) -> str:
    said = f"The cluster refused the pod: {refusal}"
    if "violates PodSecurity" in refusal:
        return (
            f"{said}\nA module's services need the `baseline` Pod Security level in the namespace "
            "of sandboxes. Without services, `restricted` is enough."
        )
    if "RuntimeClass" in refusal:
        return f"{said}\nCREWDOCK_POD_RUNTIME_CLASS must name one that the cluster has."
    return said


def unschedulable(pod: Json) -> str | None:
    if found := _condition(pod, "PodScheduled", "False"):
        why = str(found.get("message") or found.get("reason")).partition(" preemption:")[0]
        return f"Its pod cannot be scheduled: {why}"
    return None


def cannot_start(pod: Json) -> str | None:
    """What waiting would not mend."""
    for status in _statuses(pod):
        waiting = status["state"].get("waiting", {})
        reason, message = waiting.get("reason"), waiting.get("message", "")
        # The kubelet holds back pulls that come too fast, and makes them later.
        if reason in _CANNOT_PULL and "pull QPS exceeded" not in message:
            return (
                f"Could not pull {_container(pod, status['name'])['image']}. {message}\nCheck its "
                "name and tag. For a private registry, give the namespace's `default` service "
                "account an image pull secret."
            )
        if reason in _CANNOT_CREATE:
            return f"The cluster could not create the container {status['name']}: {message}"
    return None


def has_started(pod: Json) -> bool:
    """Each container is ready, or has ended already."""
    statuses = _statuses(pod)
    return bool(statuses) and all(s["ready"] or "terminated" in s["state"] for s in statuses)


def taken(pod: Json) -> str | None:
    """How the cluster or a person took the pod away, which is no fault of what ran in it."""
    status = pod.get("status", {})
    if status.get("reason") == "Evicted":
        return f"Its pod was evicted: {status.get('message', '').strip()}"
    is_going, has_failed = "deletionTimestamp" in pod["metadata"], status.get("phase") == "Failed"
    # An eviction that was only announced can still be called off.
    if (disruption := _condition(pod, "DisruptionTarget", "True")) and (is_going or has_failed):
        return f"Its pod was evicted: {disruption.get('message') or disruption['reason']}"
    if is_going:
        return REMOVED
    if has_failed and status.get("reason", _STOPPED) != _STOPPED:
        return f"Its node turned the pod away: {status.get('message') or status['reason']}"
    return None


def ended(pod: Json) -> str | None:
    """Why no command can run in it any more."""
    if cause := taken(pod):
        return cause
    if pod.get("status", {}).get("reason") == _STOPPED:
        return "It was stopped."
    ending = ending_of(pod, MAIN)
    return f"It {ending}." if ending else None


def ending_of(pod: Json, container: str) -> str | None:
    end = status_of(pod, container).get("state", {}).get("terminated")
    if end is None:
        return None
    if end.get("reason") == "OOMKilled":
        return out_of_memory(_memory_mib(_container(pod, container)))
    if end.get("reason") == "StartError":
        return f"could not start: {end.get('message')}"
    return f"exited with code {end['exitCode']}"


def status_of(pod: Json, container: str) -> Json:
    return next((each for each in _statuses(pod) if each["name"] == container), {})


def _statuses(pod: Json) -> list[Json]:
    return list(pod.get("status", {}).get("containerStatuses", []))


def _container(pod: Json, name: str) -> Json:
    return next(dict(each) for each in pod["spec"]["containers"] if each["name"] == name)


def _condition(pod: Json, kind: str, status: str) -> Json | None:
    conditions = pod.get("status", {}).get("conditions", [])
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, status)), None)


def _memory_mib(container: Json) -> int:
    """The API gives 4096Mi back as 4Gi."""
    number, unit = re.split(r"(?<=\d)(?=\D)", container["resources"]["limits"]["memory"])
    return int(number) * _MIB_IN[unit]
