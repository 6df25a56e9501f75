"""Chat and mail, through Apprise. It is heavy and it blocks: call these in a thread."""

import logging
from typing import TYPE_CHECKING

from crewdock_api.notices.failures import BadAddress, NotSent
from crewdock_api.notices.rules import urls, wording
from crewdock_contracts.notices import Notice, NoticeData

if TYPE_CHECKING:
    from apprise import NotifyBase

_ON_THE_SERVER = {
    *("dbus", "kde", "qt", "glib", "gio", "gnome", "macosx", "windows"),
    *("syslog", "rsyslog", "blink1", "cups", "cupss", "file"),
}
_FILE_OPTIONS = {
    "keyfile": "keyfile",
    "subfile": "subfile",
    "pgp_key": "pgppub",
    "pgp_privkey": "pgpprv",
}
"""As Apprise parses them, and as a URL spells them."""
_TONES = {"needs_you": "warning", "delivered": "success", "stuck": "failure", None: "info"}

# Their warnings quote the address. What Apprise has to say comes back with its result.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def service_at(url: str) -> "NotifyBase":
    from apprise.plugins import N_MGR

    scheme = urls.scheme_of(url)
    if scheme in _ON_THE_SERVER:
        raise BadAddress(f"{scheme}:// acts on the server itself, and tells nobody")
    if scheme != "https" and scheme not in N_MGR:
        raise BadAddress(f"Apprise knows no service {scheme}://")
    try:
        service = _instantiate(url)
    except BadAddress:
        raise
    except Exception as error:
        raise BadAddress(urls.without_parts_of(url, str(error)).rstrip(".: ")) from None
    if service is None:
        raise BadAddress(f"{scheme}:// needs a Python package that the api does not have")
    return service


def _instantiate(url: str) -> "NotifyBase | None":
    from apprise import Apprise, AppriseAsset
    from apprise.plugins import N_MGR, url_to_dict

    if not (options := url_to_dict(url)):  # type: ignore[no-untyped-call]
        raise BadAddress(f"it is not of the form that Apprise expects for {urls.scheme_of(url)}://")
    _refuse_files(N_MGR[options["schema"]], options)
    # With no time limit of its own, Apprise sends in our thread and not in a pool that all share.
    asset = AppriseAsset(
        app_id="Crewdock",
        app_desc="Crewdock",
        image_url_mask="",
        image_url_logo="",
        async_mode=False,
        service_timeout=0,
    )
    # Retries are ours, and `optional` would report a failure as a success.
    ours = {"retry": 0, "optional": False}
    return Apprise.instantiate(options | ours, asset, suppress_exceptions=False)


def _refuse_files(service: "type[NotifyBase]", options: dict[str, object]) -> None:
    """For some services a template is a file. For others it is a name that they keep."""
    is_a_file = "Path" in str(service.template_args.get("template", {}).get("name"))
    files = _FILE_OPTIONS | ({"template": "template"} if is_a_file else {})
    for parsed, spelled in files.items():
        if options.get(parsed):
            raise BadAddress(f"its option {spelled} would read a file on the server")


def send(url: str, notice: Notice) -> None:
    from apprise import Apprise

    service, about = service_at(url), notice.data
    body, body_format = _body_for(service, about)
    title, tone = wording.headline(about), _TONES[about.state]
    with Apprise(service).notify(body, title, tone, body_format) as result:
        if not result:
            said = " ".join(entry.message for entry in result.logs())
            raise NotSent(urls.without_parts_of(url, said) or "Apprise could not send it.")


def _body_for(service: "NotifyBase", about: NoticeData) -> tuple[str, str]:
    """Apprise escapes text for a service that takes only Markdown, which would break the link."""
    from apprise import NotifyFormat
    from apprise.conversion import text_to_markdown

    if service.resolve_format(NotifyFormat.TEXT) != NotifyFormat.MARKDOWN:
        return f"{about.detail}\n\n{about.link}", "text"
    escaped = text_to_markdown(about.detail)  # type: ignore[no-untyped-call]
    return f"{escaped}\n\n[Open in Crewdock]({about.link})", "markdown"
