"""Signing in with OpenID Connect, against a provider that is not our own work."""

import base64
import hashlib
import html
import secrets
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from pydantic import SecretStr

from crewdock_api.identity import tokens
from crewdock_cli.stack.environments import environment_of
from crewdock_contracts.subjects import API, SERVICES
from tests.inprocess.harness.stack import InProcessStack
from tests.support.crew import ok, refusal
from tests.support.openid import running_provider
from tests.support.server import free_port

DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def shared_provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    yield shared_provider
    shared_provider.rewrite.clear()


@pytest.fixture(scope="module")
async def site(shared_provider, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("sign-on"), shared_provider.settings()
    async with InProcessStack(folder, engine=0, **settings) as stack:
        await stack.add(API, CREWDOCK_PUBLIC_URL=stack.url)
        yield stack


@pytest.fixture
def configure(site, monkeypatch):
    def change(**settings):
        for name, value in settings.items():
            monkeypatch.setattr(site.api.inside.settings, f"oidc_{name}", value)

    return change


class Browser:
    def __init__(self, http, provider):
        self.http, self.provider, self.subject = http, provider, secrets.token_hex(8)
        http.headers["X-Crewdock-Client"] = "web"

    async def start(self, **query):
        """The address at the provider that it is sent to."""
        answer = await self.http.get("/sign-on/start", params=query)
        assert answer.status_code == 303, answer.text
        return httpx.URL(answer.headers["Location"])

    async def consent(self, url, **form):
        """The address that the provider sends it back to."""
        answer = await self.provider.call("POST", url, data=form or {"sub": self.subject})
        return httpx.URL(answer.headers["Location"])

    async def sign_on(self, *groups, **claims):
        await self.provider.knows(self.subject, **({"groups": groups} if groups else {}), **claims)
        return await self.http.get(await self.consent(await self.start()))

    async def me(self):
        return ok(await self.http.get("/me"))

    async def is_signed_in(self):
        return (await self.http.get("/me")).is_success


@pytest.fixture
async def browser(site, provider):
    async with site.client(None) as http:
        yield Browser(http, provider)


@pytest.fixture
async def other(site, provider):
    async with site.client(None) as http:
        yield Browser(http, provider)


def page_of(answer):
    assert answer.headers["Content-Type"].startswith("text/html")
    return answer.status_code, html.unescape(answer.text)


async def test_a_person_gets_the_highest_role_of_their_groups_anew_each_time(browser, site):
    await browser.sign_on("engineers", "leads", "unrelated", name="First name")
    first = await browser.me()
    await browser.sign_on("engineers", name="Second name")

    assert (first["role"], first["issuer"]) == ("maintainer", browser.provider.issuer)
    assert await browser.me() == first | {"role": "developer", "name": "Second name"}
    trail = ok(await site.http.get("/audit", params={"limit": 2}))["items"]
    assert {entry["type"] for entry in trail} == {"user.signed_on", "user.role_changed"}


async def test_a_shared_name_or_address_makes_nobody_somebody_else(browser, other, site):
    owner = ok(await site.http.get("/me"))

    for each in (browser, other):
        await each.sign_on("engineers", name=owner["name"], email="shared@example.invalid")

    everybody = [owner, await browser.me(), await other.me()]
    assert len({each["id"] for each in everybody}) == len({each["name"] for each in everybody}) == 3


async def test_the_same_subject_at_another_provider_is_another_person(browser, configure):
    await browser.sign_on("engineers")
    first = await browser.me()

    with running_provider() as browser.provider:
        configure(issuer=browser.provider.issuer)
        await browser.sign_on("engineers")

    assert (await browser.me())["id"] != first["id"]


async def test_one_replica_finishes_what_another_began_with_the_proof_key(browser, provider, site):
    await provider.knows(browser.subject, groups=["engineers"])
    sent = await browser.start()
    back, port = await browser.consent(sent), site.of(API)[1].environment["CREWDOCK_PORT"]

    async with site.client(None, f"http://127.0.0.1:{port}") as second:
        second.cookies = browser.http.cookies
        await second.get("/sign-on/callback", params=back.params)
        assert ok(await second.get("/me"))["role"] == "developer"

    verifier = provider.token_requests[-1]["code_verifier"]
    proof = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    assert sent.params["code_challenge"] == proof.decode()
    assert sent.params["code_challenge_method"] == "S256"
    assert verifier not in str(sent)


async def test_an_answer_counts_once_and_only_in_the_browser_that_asked(browser, other, provider):
    await provider.knows(browser.subject, groups=["engineers"])
    back = await browser.consent(await browser.start())

    assert page_of(await other.http.get(back))[0] == 400
    await other.start()
    assert page_of(await other.http.get(back))[0] == 400
    assert not await other.is_signed_in()
    assert [(await browser.http.get(back)).status_code for _ in range(2)] == [303, 400]


async def test_an_id_token_with_another_nonce_is_refused(browser, provider):
    await provider.knows(browser.subject, groups=["engineers"])
    sent = (await browser.start()).copy_set_param("nonce", secrets.token_hex(8))

    _, text = page_of(await browser.http.get(await browser.consent(sent)))

    assert "nonce" in text
    assert not await browser.is_signed_in()


async def test_an_id_token_with_a_bad_signature_is_refused(browser, provider):
    def spoil(answer):
        signed, _, signature = answer["id_token"].rpartition(".")
        return answer | {"id_token": f"{signed}.{signature[:8][::-1]}AAAA{signature[12:]}"}

    provider.rewrite["/oauth2/token"] = spoil

    assert "signature" in page_of(await browser.sign_on("engineers"))[1]
    assert not await browser.is_signed_in()


@pytest.mark.parametrize(
    ("wish", "page"),
    [
        ("/projects/prj_1/tasks?task=a;b", "/projects/prj_1/tasks?task=a;b"),
        *((wish, "/") for wish in ("https://a.invalid", "//a.invalid", "/\\a.invalid")),
        *((wish, "/") for wish in (".a.invalid", "@a.invalid", "/v1/sign-on/start", "/a\r\nb")),
    ],
)
async def test_it_ends_on_a_page_of_the_web_app_and_nowhere_else(browser, site, wish, page):
    await browser.provider.knows(browser.subject, groups=["engineers"])

    answer = await browser.http.get(await browser.consent(await browser.start(next=wish)))

    assert answer.headers["Location"] == site.url + page


async def test_somebody_in_no_mapped_group_is_told_so_unless_there_is_a_default(
    browser, site, configure
):
    before = ok(await site.http.get("/users"))

    answer = await browser.sign_on("sales", name="<b>Bold</b>")

    assert page_of(answer)[0] == 403
    assert "no group that has a role" in answer.text
    assert "are: sales" in answer.text
    assert "<b>" not in answer.text
    assert ok(await site.http.get("/users")) == before
    configure(roles='{"*": "developer", "guests": "viewer"}')
    for groups, role in ((["sales"], "developer"), ([], "developer"), (["guests"], "viewer")):
        await browser.sign_on(*groups)
        assert (await browser.me())["role"] == role


async def test_groups_may_be_in_another_claim_or_only_in_the_user_info(browser, configure):
    configure(groups_claim="team")
    await browser.sign_on("admins", team="engineers")
    assert (await browser.me())["role"] == "developer"

    browser.provider.rewrite["/userinfo"] = lambda info: info | {"team": ["leads"]}
    await browser.sign_on()
    assert (await browser.me())["role"] == "maintainer"


async def test_the_request_follows_what_the_provider_says_it_supports(browser, provider):
    assert (await browser.start()).params["scope"] == "openid profile email"
    provider.rewrite[DISCOVERY] = lambda found: (
        found
        | {"scopes_supported": ["groups"]}
        | {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    )

    assert (await browser.start()).params["scope"] == "openid profile email groups"
    await browser.sign_on("engineers")
    assert provider.token_requests[-1]["client_secret"] == "the-clients-own-secret"


async def test_a_sign_on_ends_after_half_a_day_and_a_token_for_the_cli_after_ninety_days(
    browser, site, monkeypatch
):
    await browser.sign_on("engineers")
    token = ok(await browser.http.post("/tokens", json={"label": "CLI"}))["token"]
    link = ok(await browser.http.post("/login-links"))["path"].removeprefix("/login#")
    ok(await browser.http.post("/login", json={"token": link}))

    async def work_after(**time):
        monkeypatch.setattr(tokens, "now", lambda: datetime.now(UTC) + timedelta(**time))
        async with site.client(token) as cli:
            return await browser.is_signed_in(), (await cli.get("/me")).is_success

    assert await work_after(hours=11) == (True, True)
    assert await work_after(hours=13) == (False, True)
    assert await work_after(days=91) == (False, False)


async def test_one_who_has_left_every_group_loses_their_tokens_at_the_next_sign_on(browser, site):
    await browser.sign_on("leads")
    token = ok(await browser.http.post("/tokens", json={"label": "CLI"}))["token"]

    assert page_of(await browser.sign_on("sales"))[0] == 403

    assert not await browser.is_signed_in()
    async with site.client(token) as cli:
        assert refusal(await cli.get("/me")) == (401, "unauthenticated")


@pytest.mark.slow
async def test_the_last_owner_stays_one_whatever_their_groups(database_url, private_crew, provider):
    crew = await private_crew(database_url, engine=0, **provider.settings())
    async with crew.stack.client(None) as http:
        browser, first = Browser(http, provider), ok(await crew.http.get("/me"))
        await browser.sign_on("admins")
        ok(await http.delete(f"/users/{first['id']}"))

        for groups in (["engineers"], ["sales"]):
            await browser.sign_on(*groups)
            assert (await browser.me())["role"] == "owner"

        ok(await http.post("/users", json={"name": "Second owner", "role": "owner"}))
        await browser.sign_on("engineers")
        assert (await browser.me())["role"] == "developer"


async def test_a_person_who_declines_at_the_provider_is_told_so(browser):
    sent = await browser.start()
    back = await browser.consent(sent, action="deny")

    bare = await browser.http.get(back.copy_remove_param("state"))
    proven = await browser.http.get(back.copy_set_param("state", sent.params["state"]))

    assert (bare.status_code, proven.status_code) == (403, 403)
    assert "did not sign you on." in bare.text
    assert "did not sign you on: access_denied" in proven.text


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda _: {"issuer": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
        (lambda issuer: {"issuer": f"{issuer}/realm"}, "answered 404 for"),
        (lambda _: {"issuer": "provider.invalid"}, "CREWDOCK_OIDC_ISSUER must be"),
        (lambda _: {"client_id": None}, "CREWDOCK_OIDC_CLIENT_ID is not set"),
        (lambda _: {"roles": "admins=owner"}, "CREWDOCK_OIDC_ROLES must be JSON"),
        (lambda _: {"roles": '{"admins": "admin"}'}, "must give 'admins' one of viewer"),
    ],
)
async def test_a_wrong_setting_or_an_absent_provider_is_named_and_tokens_still_sign_in(
    browser, site, configure, mistake, cause
):
    configure(**mistake(browser.provider.issuer))

    status, text = page_of(await browser.http.get("/sign-on/start"))

    assert status == 503
    assert cause in text
    assert ok(await browser.http.post("/login", json={"token": site.token}))["role"] == "owner"


@pytest.mark.parametrize(
    ("path", "change", "cause"),
    [
        (DISCOVERY, lambda found: found | {"issuer": "https://a.invalid"}, "has another name"),
        (DISCOVERY, lambda _: [], "does not answer as OpenID Connect requires"),
        ("/jwks", lambda _: {"keys": []}, "The provider at"),
        ("/oauth2/token", lambda _: {"access_token": "a", "token_type": "Bearer"}, "no ID token"),
        ("/userinfo", lambda _: {"sub": "another", "groups": ["admins"]}, "sub does not match"),
    ],
)
async def test_a_provider_that_answers_wrongly_is_named(browser, provider, path, change, cause):
    back = await browser.consent(await browser.start())
    provider.rewrite[path] = change

    status, text = page_of(await browser.http.get(back))

    assert status == 503
    assert cause in text


async def test_a_wrong_client_secret_is_named(browser, site, configure):
    with running_provider(require_client_registration=True) as strict:
        wish = {"redirect_uris": [f"{site.url}/v1/sign-on/callback"]}
        client = (await strict.call("POST", f"{strict.issuer}/oauth2/clients", json=wish)).json()
        browser.provider = strict
        configure(issuer=strict.issuer, client_id=client["client_id"])

        assert "CREWDOCK_OIDC_CLIENT_SECRET" in page_of(await browser.sign_on("engineers"))[1]

        configure(client_secret=SecretStr(client["client_secret"]))
        await browser.sign_on("engineers")
        assert await browser.is_signed_in()


@pytest.mark.slow
async def test_a_mistake_in_the_settings_is_on_the_status_page(private_crew, provider):
    crew = await private_crew(engine=0, **provider.settings({"admins": "admin"}))

    services = ok(await crew.http.get("/status"))["services"]

    [problem] = next(each for each in services if each["service"] == API)["problems"]
    assert "CREWDOCK_OIDC_ROLES" in problem


async def test_an_installation_without_a_provider_offers_no_sign_on(crew):
    assert ok(await crew.http.get("/sign-on")) == {"url": None}
    assert page_of(await crew.http.get("/sign-on/start"))[0] == 404


@pytest.mark.slow
def test_the_api_starts_without_importing_authlib():
    program = "import sys, crewdock_api.main; sys.exit('authlib' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_only_the_api_is_handed_the_settings_of_sign_on(provider):
    settings = provider.settings()

    handed = {name: environment_of(name, settings).keys() & settings.keys() for name in SERVICES}

    assert handed == {name: set() for name in SERVICES} | {API: set(settings)}
