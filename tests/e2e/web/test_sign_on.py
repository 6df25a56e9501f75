"""Single sign-on in the browser, through the provider's own pages."""

import pytest
from playwright.async_api import expect

from tests.support.crew import ok
from tests.support.openid import running_provider


@pytest.fixture
def provider():
    with running_provider() as provider:
        yield provider


async def sign_on(tab, subject):
    await tab.page.get_by_role("link", name="Use single sign-on").click()
    await tab.page.get_by_placeholder("sub").fill(subject)
    await tab.button("Authorize").click()


async def test_a_person_is_refused_then_signs_on_and_gets_a_token(private_crew, provider, new_tab):
    crew = await private_crew(broker=0, engine=0, **provider.settings())
    tab = await new_tab(crew.stack.url)
    tab.other_origins.append(f"{provider.issuer}/")
    await provider.knows("subject-1", name="New colleague", groups=["sales"])
    await tab.open("/account")
    await expect(tab.text("Or sign in with a token.")).to_be_visible()
    await tab.inspect("sign-on")

    await sign_on(tab, "subject-1")
    await expect(tab.page.get_by_role("alert")).to_contain_text("no group that has a role")
    await tab.inspect("sign-on-refused")

    await provider.knows("subject-1", name="New colleague", groups=["leads"])
    await tab.open("/account")
    await sign_on(tab, "subject-1")
    await expect(tab.text("signed in as New colleague, with the role maintainer")).to_be_visible()

    await tab.button("New token…").click()
    await tab.field("Label").fill("laptop")
    await tab.button("Create token").click()
    token = await tab.card("Your tokens").get_by_role("alert").locator("code").inner_text()
    async with crew.stack.client(token) as cli:
        assert ok(await cli.get("/me"))["issuer"] == provider.issuer
