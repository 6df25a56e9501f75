"""The stand-in's HTTP: git, pages, ETags and webhooks. It is addressed as Enterprise Server is."""

import hashlib
import hmac
import json
import subprocess
import threading
import uuid
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

from tests.support.git import GIT_ENVIRONMENT
from tests.support.github.accounts import Accounts
from tests.support.github.description import Operation
from tests.support.github.operations import Operations, Refused, run_graphql
from tests.support.github.quota import Quota
from tests.support.github.repository import Repository

REPOSITORY = "crew/shop"
Request = namedtuple("Request", "method path status")


class Loopback(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url, self.authorizations = f"http://127.0.0.1:{self.server_port}", []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Storage(Loopback):
    """The other origin, which logs are downloaded from."""

    def __init__(self):
        super().__init__(_Download)
        self.files = {}

    def publish(self, text):
        self.files[path := f"/{uuid.uuid4()}"] = text.encode()
        return self.url + path


class GitHub(Loopback):
    """`requests` lists those to the API. `while_limited` are those that ignored a refusal."""

    def __init__(self, root):
        super().__init__(_Handler)
        self.root, self.repositories, self.lock = root, {}, threading.RLock()
        self.accounts, self.quota, self.storage = Accounts(self.repositories), Quota(), Storage()
        self.shop = self.add_repository(REPOSITORY)
        self.requests, self.while_limited, self.violations = [], [], []
        self.page_size, self.links_to, self.links_unchanged_pages = 3, None, True
        self.forbidden, self.redirect_to, self.lose_next_answer = set(), None, False
        self.lose_next_push = False
        self.before_merging, self.after_answering = lambda: None, lambda request: None
        self._deliveries = ThreadPoolExecutor(1)

    def __enter__(self):
        self.storage.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.storage.__exit__()
        self._deliveries.shutdown(cancel_futures=True)

    def add_repository(self, name):
        return self.repositories.setdefault(name, Repository(self, name))

    def deliver(self, url, secret, event, payload):
        body = json.dumps(payload).encode()
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        self._deliveries.submit(httpx.post, url, content=body, headers=headers, trust_env=False)

    def answer(self, method, path, query, body, authorization):
        """The status, the headers and the body."""
        if path == "/api/graphql":
            self.accounts.login(authorization)
            answer, misfits = run_graphql(self.repositories, **body)
            self.violations += misfits
            return 200, {}, answer
        operation = Operation(method, path.removeprefix("/api/v3"))
        self.violations += operation.misfits_of_request(query, body)
        asked = {name: query[name] for name in query.keys() - {"page", "per_page"}}
        status, facts = self._perform(operation, authorization, asked | body)
        headers, facts = self._page_of(facts, path, query)
        answer, misfits = operation.answer(status, facts)
        self.violations += misfits
        return status, headers, answer

    def _perform(self, operation, authorization, fields):
        name, arguments = operation.name, list(map(unquote, operation.arguments))
        if name.startswith("apps_"):
            self.accounts.check_app(authorization)
            return getattr(self.accounts, name)(*arguments, **fields)
        repository = "/".join(arguments[:2])
        login = self.accounts.login(authorization, repository)
        if name in self.forbidden or (name, login[-5:]) == ("users_get_authenticated", "[bot]"):
            raise Refused(403, "Resource not accessible")
        if name in ("users_get_authenticated", "meta_get"):
            return 200, {"login": login}
        if repository not in self.repositories:
            raise Refused(404, "Not Found")
        operations = Operations(self, self.repositories[repository], login)
        return getattr(operations, name)(*arguments[2:], **fields)

    def _page_of(self, facts, path, query):
        if isinstance(facts, dict):
            return {}, facts
        field, items = facts if isinstance(facts, tuple) else (None, facts)
        page, size = int(query.get("page", 1)), min(self.page_size, int(query.get("per_page", 30)))
        following = f"{self.links_to or self.url}{path}?{urlencode({**query, 'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        shown = items[(page - 1) * size : page * size]
        return headers, {field: shown, "total_count": len(items)} if field else shown


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _send(self, status, headers, content=b""):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)


class _Download(_Quiet):
    def do_GET(self):
        self.server.authorizations.append(self.headers.get("Authorization"))
        self._send(200, {"Content-Type": "text/plain"}, self.server.files[self.path])


class _Handler(_Quiet):
    def handle_any(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.authorizations.append(self.headers.get("Authorization"))
        if server.redirect_to:
            self._send(301, {"Location": server.redirect_to + self.path})
        elif url.path.startswith(("/api/v3/", "/api/graphql")):
            self._serve_api(url, body)
        elif ".git/" in url.path:
            self._serve_git(url, body)
        else:
            self._send(404, {})

    do_GET = do_POST = do_PUT = do_PATCH = handle_any

    def _serve_api(self, url, body):
        server = self.server
        with server.lock:
            was_limited = server.quota.is_limited
            status, headers, content = self._conditional(*self._answer(url, body))
            server.requests.append(request := Request(self.command, self.path, status))
            server.while_limited += [request] if was_limited else []
            server.quota.used += status != 304
            server.after_answering(request)
        if server.lose_next_answer and self.command != "GET":
            server.lose_next_answer = False
        else:
            own = {"Content-Type": "application/json", **server.quota.headers()}
            self._send(status, own | headers, content)

    def _answer(self, url, body):
        query, fields = dict(parse_qsl(url.query)), json.loads(body or "{}")
        try:
            self.server.quota.admit()
            authorization = self.headers.get("Authorization")
            return self.server.answer(self.command, url.path, query, fields, authorization)
        except Refused as refused:
            return refused.status, refused.headers, {"message": refused.message}
        except Exception as error:
            self.server.violations.append(f"{self.command} {self.path}: {error!r}")
            return 400, {}, {"message": repr(error)}

    def _conditional(self, status, headers, answer):
        content = json.dumps(answer).encode()
        if (self.command, status) != ("GET", 200):
            return status, headers, content
        etag = {"ETag": f'W/"{hashlib.sha256(content).hexdigest()}"'}
        if self.headers.get("If-None-Match") != etag["ETag"]:
            return status, headers | etag, content
        return 304, headers | etag if self.server.links_unchanged_pages else etag, b""

    def _serve_git(self, url, body):
        name = url.path[1:].partition(".git/")[0]
        try:
            login = self.server.accounts.login(self.headers.get("Authorization"), name)
        except Refused as refused:
            return self._send(refused.status, refused.headers)
        environment = GIT_ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": login,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=environment)
        if url.path.endswith("/git-receive-pack") and name in self.server.repositories:
            self.server.repositories[name].announce("push")
            if self.server.lose_next_push:
                self.server.lose_next_push = False
                return None
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._send(200, headers, content)
