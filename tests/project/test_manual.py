"""The lists that are kept by hand leave nothing out."""

import pytest

from tests.estimators import CLASSES
from tests.paths import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/estimators.md"])
def test_every_estimator_is_listed(page):
    text = (ROOT / page).read_text("utf-8")
    assert [name for name in CLASSES if f"`{name}`" not in text] == []


def test_the_readme_links_every_page():
    text = (ROOT / "README.md").read_text("utf-8")
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}
    assert {name for name in pages if f"(docs/{name})" not in text} == set()
