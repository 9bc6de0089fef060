"""Every link in the manual leads to a file and a heading, and every page can be reached from the README."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each link within the repository, as a file and an anchor."""
    targets = [each.partition("#") for each in re.findall(r"\]\(([^):]+)\)", prose(page))]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in targets]


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/**/*.md")) <= {file for file, _ in links(ROOT / "README.md")}
