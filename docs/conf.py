"""Sphinx settings. Build with: python -m sphinx -W --keep-going docs docs/_build/html"""

import inspect
import re
import shutil
from pathlib import Path

from docutils.nodes import Element
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

import skhetero

project = "skhetero"
release = skhetero.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "py:obj"
myst_heading_anchors = 3
# Docstrings quote option values, which readers copy.
smartquotes = False

# The docstrings give the types in words, and the methods follow each class in full.
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
    "write_computation_times": False,
    "capture_repr": (),
    "remove_config_comments": True,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_show_sourcelink = False
html_sidebars = {"**": ["contents.html"]}
html_theme_options = {"navbar_center": []}


def write_api_index(app: Sphinx, config: object) -> None:
    """List each package's `__all__`, from which autosummary makes a page a name."""
    lines = [
        "API reference",
        "=============",
        "",
        "Every estimator, `merge_cohorts` and `merge_views` can also be imported from",
        "`skhetero` itself. Estimators also have scikit-learn's `get_params`,",
        "`set_params`, `set_output` and metadata routing.",
        *("", ".. currentmodule:: skhetero", "", ".. autosummary::", "   :toctree:"),
        *("   :signatures: none", "", "   make_pipeline", "   CohortWarning"),
    ]
    public = (getattr(skhetero, name) for name in skhetero.__all__)
    for package in filter(inspect.ismodule, public):
        name = package.__name__
        lines += ["", name, "-" * len(name), "", f".. automodule:: {name}", ""]
        lines += [".. autosummary::", "   :toctree:", "   :signatures: none", ""]
        lines += [f"   {member}" for member in package.__all__]
    page = Path(app.srcdir, "api", "index.rst")
    # The page of a name that is gone would fail the build.
    shutil.rmtree(page.parent, ignore_errors=True)
    page.parent.mkdir()
    page.write_text("\n".join(lines) + "\n", "utf-8")


def skip_plumbing(
    app: Sphinx, what: str, name: str, member: object, skip: bool, options: object
) -> bool | None:
    """Leave out the methods that are the same in every scikit-learn estimator."""
    common = {"get_params", "set_params", "set_output", "get_metadata_routing"}
    is_routing = name.startswith("set_") and name.endswith("_request")
    return True if name in common or is_routing else None


def tidy_docstring(
    app: Sphinx, what: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """Mend what is right in Python and wrong on a page."""
    if what == "data":
        # A constant has only the docstring of its type.
        lines.clear()
    for i, line in enumerate(lines):
        if "shape (" in line:
            # The last underscore of `shape (n_features_in_,)` would make a link.
            lines[i] = re.sub(r"(?<=\w)_(?=[ ,)])", r"\\_", line)


def unlink_scikit_learn(
    app: Sphinx, env: BuildEnvironment, node: pending_xref, text: Element
) -> Element | None:
    """Inherited docstrings point into scikit-learn's manual, and the build is offline."""
    in_api = node.get("refdoc", "").startswith("api/")
    return text if in_api and node["reftype"] in ("ref", "term") else None


def setup(app: Sphinx) -> None:
    app.connect("config-inited", write_api_index)
    app.connect("autodoc-skip-member", skip_plumbing)
    app.connect("autodoc-process-docstring", tidy_docstring, priority=600)
    app.connect("missing-reference", unlink_scikit_learn)
