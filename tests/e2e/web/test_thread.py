"""The thread and its composer."""

import contextlib
import json
import sqlite3

from playwright.async_api import expect

from tests.support.crew import module
from tests.support.model import Call, Reply


async def test_a_reload_and_an_api_restart_lose_and_repeat_nothing(private_crew, model, sign_in):
    crew = await private_crew()
    session = await crew.session()
    model.script("creative", "First reply.", Reply("Half a thought", fault="stall"))
    held = model.hold("product-owner", "Written while the api was away.")
    tab = await sign_in(crew)
    await tab.follow(session.path)
    await session.send("creative", "One.")
    await session.until_done("creative")
    await session.send("creative", "Two.")
    await expect(tab.thread.locator("[aria-busy=true]")).to_contain_text("Half a thought")

    await tab.field("Message").fill("A draft.")
    await tab.page.reload()
    await expect(tab.field("Message")).to_have_value("A draft.")
    await session.send("product-owner", "Three.")
    await expect(tab.thread).to_contain_text("Three.")
    await held.reached.wait()
    await crew.stack.api.kill()
    await expect(tab.text("Reconnecting…")).to_be_visible()
    held.release()
    await crew.stack.api.start()
    await session.until_done("product-owner")
    await session.stop("creative")

    stored = await session.events()
    spoken = ("user.message", "agent.response", "agent.cut_off")
    texts = [event["payload"]["text"] for event in stored if event["type"] in spoken]
    assert texts[:4] == ["One.", "First reply.", "Two.", "Three."]
    assert len(texts) > 4
    await expect(tab.thread.locator(".bubble, .markdown")).to_have_text(texts)
    await expect(tab.text("Reconnecting…")).to_have_count(0)
    await tab.page.reload()
    await expect(tab.thread.locator(".bubble, .markdown")).to_have_text(texts)


def lengthen(stack, session, to):
    """Writes replies straight into the record, since an engine would take minutes over as many."""
    actor = json.dumps({"kind": "agent", "id": "creative"})
    path = stack.database_url.removeprefix("sqlite:///")
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as record, record:
        query = "SELECT last_seq, datetime() FROM logs WHERE session_id = ?"
        last, at = record.execute(query, [session.id]).fetchone()
        record.executemany(
            "INSERT INTO events (session_id, seq, type, actor, payload, thread, at)"
            " VALUES (?, ?, 'agent.response', ?, ?, 'creative', ?)",
            [
                (session.id, seq, actor, json.dumps({"text": reply(seq), "origin": "model"}), at)
                for seq in range(last + 1, to + 1)
            ],
        )
        record.execute("UPDATE logs SET last_seq = ? WHERE session_id = ?", [to, session.id])


def reply(seq):
    return f"Reply **{seq}**." + "\n\n- with a list" * (seq % 3)


async def test_a_session_of_ten_thousand_events_draws_only_what_is_in_view(crew_on_sqlite, sign_in):
    session = await crew_on_sqlite.session()
    tab = await sign_in(crew_on_sqlite)
    await tab.open(session.path)
    await expect(tab.text("Tell the team what you need")).to_be_visible()
    await tab.inspect("session-empty")

    lengthen(crew_on_sqlite.stack, session, to=10_000)
    await expect(tab.text("Reply 10000.")).to_be_in_viewport()
    await tab.send("Still there?")
    await expect(tab.text("Noted.")).to_be_in_viewport()
    assert await tab.thread.locator(".thread-row").count() < 60

    await tab.thread.press("Home")
    await expect(tab.text("Reply 1.")).to_be_in_viewport()
    assert await tab.thread.locator(".thread-row").count() < 60
    await tab.button("Latest").click()
    await expect(tab.text("Noted.")).to_be_in_viewport()


SHIFTS_AFTER_A_KEY = """(thread, [key, inField]) => new Promise((done) => {
    const target = inField ? thread.appendChild(document.createElement("textarea")) : thread;
    target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    if (inField) target.remove();
    thread.addEventListener("scroll", () => done(), { once: true });
    thread.scrollTop -= 100;
})"""


async def test_only_a_key_that_scrolls_back_stops_the_following(crew_on_sqlite, sign_in):
    """The thread also shifts by itself, as when a card goes just after its answer was typed."""
    session = await crew_on_sqlite.session()
    lengthen(crew_on_sqlite.stack, session, to=100)
    tab = await sign_in(crew_on_sqlite)
    await tab.open(session.path)
    await expect(tab.text("Reply 100.")).to_be_in_viewport()

    for key, in_field in [("Enter", True), ("ArrowUp", True), ("Escape", False)]:
        await tab.thread.evaluate(SHIFTS_AFTER_A_KEY, [key, in_field])
    lengthen(crew_on_sqlite.stack, session, to=150)
    await session.send("creative", "Still there?")
    await expect(tab.text("Noted.")).to_be_in_viewport()

    await tab.thread.evaluate(SHIFTS_AFTER_A_KEY, ["PageUp", False])
    await expect(tab.button("Latest")).to_be_visible()


async def test_a_long_session_opens_at_its_end_and_keeps_its_place_going_back(
    crew_on_sqlite, sign_in
):
    session = await crew_on_sqlite.session()
    lengthen(crew_on_sqlite.stack, session, to=10_000)
    tab = await sign_in(crew_on_sqlite)
    await tab.open(session.path)
    await expect(tab.text("Reply 10000.")).to_be_in_viewport()

    await tab.thread.press("Home")
    await expect(tab.text("Reply 9501.")).to_be_in_viewport()
    await tab.button("Show earlier events").click()

    await expect(tab.text("Reply 9500.")).to_have_count(1)
    await expect(tab.text("Reply 9501.")).to_be_in_viewport()


async def test_a_refused_message_can_wait_until_the_agent_is_free(crew, tab):
    session = await crew.session()
    held = crew.model.hold("architect", "Done with that.")
    await tab.open(session.path)
    await tab.send("First.")
    await held.reached.wait()
    await expect(tab.field("Message")).to_have_value("")
    for text in ("Never mind this.", "And then this."):
        await tab.send(text)
        await tab.button("Send when free").click()
        await expect(tab.text(f"Waits for Architect: {text}")).to_be_visible()
    await tab.button("Cancel the queued message").first.click()
    await session.until("message.cancelled")

    held.release()

    await expect(tab.thread.locator(".bubble")).to_have_text(
        ["First.", "Never mind this.", "And then this."]
    )
    await expect(tab.thread.get_by_text("not delivered")).to_have_text(["Not delivered"])


async def test_interrupting_and_closing_keep_what_was_said_and_name_what_was_not(crew, tab):
    stalling = [Reply(text, fault="stall") for text in ("Half a thought", "Half another")]
    crew.model.script("architect", *stalling)
    session = await crew.session()
    await tab.follow(session.path)
    await tab.send("First.")
    await expect(tab.thread).to_contain_text("Half a thought")
    await tab.send("Instead.")
    await tab.button("Interrupt and send").click()
    await expect(tab.thread).to_contain_text("Half another")
    await tab.send("Later.")
    await tab.button("Send when free").click()
    await expect(tab.text("Waits for Architect")).to_be_visible()

    await tab.choose("Close session")
    await expect(tab.page.get_by_role("dialog")).to_contain_text("1 queued message will not be")
    await tab.button("Close session").click()
    await session.until("session.closed")
    await tab.page.reload()

    await expect(tab.thread.locator(".bubble, .said")).to_contain_text(
        ["First.", "Half a thought", "Instead.", "Later.", "Half another"]
    )
    await expect(tab.thread.get_by_text("not delivered")).to_have_text(["Not delivered"])
    await expect(tab.page.get_by_role("list", name="The chain")).to_contain_text(
        "Architect: has taken part"
    )
    await tab.inspect("session-closed")


async def test_questions_are_a_form_whose_answers_reach_the_agent(crew, tab):
    questions = [
        {"question": "Who is it for?", "options": ["Friends", "Restaurants"]},
        {"question": "Where does it run?", "options": ["Web", "Phone"], "multiple": True},
    ]
    crew.model.script("creative", Call("ask_questions", {"questions": questions}))
    session = await crew.session()
    await tab.open(session.path)
    await tab.field("Recipient").select_option("creative")
    await tab.send("I want to split bills.")
    for option in ("Friends", "Web", "Phone"):
        await tab.field(option).check()
    await tab.field("Something else").first.fill("Clubs")
    await tab.field("Something else").last.fill("Till")
    await tab.page.reload()
    await expect(tab.field("Friends")).not_to_be_checked()
    await tab.inspect("session-questions")

    await tab.button("Send answers").click()

    answer = await session.until("user.message", count=2, agent="creative")
    text = answer["payload"]["text"]
    assert text == "Who is it for?\nClubs\n\nWhere does it run?\nWeb, Phone, Till"
    await expect(tab.button("Send answers")).to_have_count(0)


async def test_each_handoff_has_one_card_and_a_closed_session_has_none(crew, tab):
    session = await crew.session()
    await tab.open(session.path)
    await session.offer("staff")
    for title in ("UX Designer", "Staff Engineer"):
        await tab.choose("Hand over")
        await tab.page.get_by_role("radio", name=title).check()
        await tab.button("Offer handoff").click()
        await expect(tab.page.get_by_role("dialog")).to_have_count(0)
    await expect(tab.card("Handoff to UX Designer")).to_have_count(1)
    await expect(tab.card("Handoff to Staff Engineer")).to_have_count(1)

    await tab.choose("Close session")
    await tab.button("Close session").click()

    await expect(tab.standing).to_contain_text("The session was closed")
    await expect(tab.button("Accept handoff")).to_have_count(0)
    await expect(tab.field("Message")).to_have_count(0)


async def test_the_menu_confirms_only_the_architecture_that_it_showed(crew, tab):
    session = await crew.session(modules=[module("app", test_command="make check")])
    await tab.open(session.path)
    await tab.choose("Confirm the architecture")
    dialog = tab.page.get_by_role("dialog")
    await expect(dialog).to_contain_text("make check")

    await session.project.put("/architecture", modules=[module("app", test_command="other")])
    await dialog.get_by_role("button", name="Confirm").click()

    await expect(dialog).to_contain_text("has changed since you saw it")
    assert await session.items("/handoffs") == []
