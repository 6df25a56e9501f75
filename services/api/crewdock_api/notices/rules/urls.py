"""What kind of address a URL is, and how to speak of it without giving it away."""

import re
from urllib.parse import unquote

from crewdock_contracts.notices import AddressKind

_CHATS = re.compile(
    r"https://(hooks\.slack\.com|discord(app)?\.com|chat\.googleapis\.com)/", re.IGNORECASE
)
_HOST = re.compile(r"://(?:[^/?#]*@)?([^/?#:]*)")
_OPTION_NAME = re.compile(r"[?&]\w+=")


def scheme_of(url: str) -> str:
    return url.partition(":")[0].lower()


def kind_of(url: str) -> AddressKind:
    """These chats hand out an https address, but take only their own format there."""
    return "webhook" if scheme_of(url) in ("http", "https") and not _CHATS.match(url) else "apprise"


def hint_of(url: str) -> str:
    """Only a web address's domain: a subdomain can be a secret, and Apprise's hosts are tokens."""
    scheme, host = scheme_of(url), _HOST.search(url)
    domain = re.search(r"[\w-]+\.[A-Za-z]+$", host[1]) if host else None
    if domain and scheme in ("http", "https"):
        return f"{scheme}://…{domain[0]}/…"
    return f"{scheme}://…"


def without_parts_of(url: str, text: str) -> str:
    """A library's complaint may quote any one piece of the URL, in any case."""
    rest = _OPTION_NAME.sub(" ", url.partition("://")[2])
    parts = sorted(set(re.findall(r"[^\W_]+", f"{rest} {unquote(rest)}")), key=len, reverse=True)
    # A short piece counts only as a word of its own, or no sentence would be left.
    patterns = [part if len(part) > 5 else rf"(?<![^\W_]){part}(?![^\W_])" for part in parts]
    if not patterns:
        return text
    piece = "|".join(patterns)
    return re.sub(rf"(?:{piece})(?:[^\w\s]*(?:{piece}))*", "…", text, flags=re.IGNORECASE)
