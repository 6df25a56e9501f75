import re
from pathlib import Path

import pytest

from tools.flow_diagram import with_diagram

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_diagram_of_the_flow_is_the_declaration_of_today():
    page = (ROOT / "docs" / "concepts.md").read_text()

    assert page == with_diagram(page), "Run `make contracts`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_file_leads_to_one(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
