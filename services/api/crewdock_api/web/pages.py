"""Answers every path that is not a route: a file of the web app, or its one page."""

import html
from pathlib import Path
from string import Template

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketClose

BUILT = Path(__file__).with_name("static")
_NOT_BUILT = Path(__file__).with_name("not_built.html")
_REFUSED = Template(Path(__file__).with_name("refused.html").read_text("utf-8"))
_FILES = StaticFiles(directory=BUILT, check_dir=False)


async def serve_page(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return await WebSocketClose()(scope, receive, send)
    if scope["path"].startswith("/v1/") or scope["method"] not in ("GET", "HEAD"):
        raise HTTPException(404, "There is no such route.")
    index = BUILT / "index.html"
    if Path(scope["path"]).suffix and index.exists():
        return await _FILES(scope, receive, send)
    page = FileResponse(
        index if index.exists() else _NOT_BUILT, headers={"Cache-Control": "no-cache"}
    )
    return await page(scope, receive, send)


def refusal_page(cause: str, status: int) -> HTMLResponse:
    """Why a sign-on failed. The app could only be told by an address, which anyone can write."""
    sheets = (f'<link rel="stylesheet" href="/assets/{s.name}" />' for s in BUILT.glob("*/*.css"))
    return HTMLResponse(
        _REFUSED.substitute(cause=html.escape(cause), styles="".join(sheets)), status
    )
