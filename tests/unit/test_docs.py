import re
from pathlib import Path

import pytest

from crewdock_api.settings import ApiSettings
from crewdock_broker.settings import BrokerSettings
from crewdock_engine.settings import EngineSettings
from crewdock_relay.main import RelaySettings
from tools.facts_table import with_facts
from tools.flow_diagram import with_diagram

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_diagram_of_the_flow_is_the_declaration_of_today():
    page = (ROOT / "docs" / "concepts.md").read_text()

    assert page == with_diagram(page), "Run `make contracts`."


def test_the_table_of_facts_is_the_wiring_of_today():
    page = (ROOT / "docs" / "reference" / "facts.md").read_text()

    assert "| `SessionClosed` |" in page
    assert page == with_facts(page), "Run `make contracts`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_file_leads_to_one(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_link_to_a_section_leads_to_one():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text().lower(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

    lost = [
        f"{page.name}: {target}#{section}"
        for page in PAGES
        for target, section in re.findall(r"\]\(([\w/.]*)#([^)]+)", page.read_text())
        if section not in anchors(page.parent / target if target else page)
    ]

    assert lost == []


def test_each_number_given_as_a_default_is_the_default():
    rows = re.compile(r"^\| `CREWDOCK_(\w+)` \| ([\d.]+) \|", re.MULTILINE)
    stated = {
        name.lower(): float(n) for page in PAGES for name, n in rows.findall(page.read_text())
    }
    services = (ApiSettings, BrokerSettings, EngineSettings, RelaySettings)
    fields = {name: field for each in services for name, field in each.model_fields.items()}

    assert stated["rate_per_second"] == 200
    assert stated == {name: fields[name].default for name in stated}
