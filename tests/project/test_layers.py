"""The imports keep to the layers of the architecture."""

import ast
from importlib.util import resolve_name

import pytest

from tests.paths import ROOT

SOURCE = ROOT / "skhetero"
LAYERS = [
    {"_core", "_stats"},
    {"io", "tables"},
    {"preprocessing", "feature_selection", "genesets"},
    {
        "association",
        "landscape",
        "subtyping",
        "mkl",
        "biomarkers",
        "bayesnet",
        "genetics",
    },
    {"model_selection"},
    {"plotting", "datasets"},
]
LAYER = {package: number for number, own in enumerate(LAYERS) for package in own}
BASE, TOP = LAYERS[0], LAYERS[-1]
# What arrays need of the table's package.
WITHOUT_TABLES = {"jit", "kinds", "parallel", "typing"}
# Module annotation runs on the gene sets' own arrays.
PRIVATE_IMPORTS = {("association", "genesets")}


def imports(path):
    """The dotted parts of all that a file imports, in functions too."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def imports_of(package):
    return [
        (path.name, parts)
        for path in (SOURCE / package).rglob("*.py")
        for parts in imports(path)
    ]


def test_every_package_has_a_layer_and_tests():
    packages = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert packages == set(LAYER)
    for package in packages:
        assert list((ROOT / "tests" / package.lstrip("_")).glob("test_*.py")), package


@pytest.mark.parametrize("package", sorted(LAYER))
def test_a_package_imports_only_public_names_of_earlier_layers(package):
    for file, (root, *parts) in imports_of(package):
        if root != "skhetero" or parts[0] in {package, *BASE}:
            continue
        assert LAYER[parts[0]] < LAYER[package], (file, parts)
        if package not in TOP and (package, parts[0]) not in PRIVATE_IMPORTS:
            assert not any(part.startswith("_") for part in parts), (file, parts)


def test_the_statistics_see_arrays_only():
    for file, (root, *parts) in imports_of("_stats"):
        assert root not in {"pandas", "narwhals"}, file
        if root == "skhetero" and parts[0] == "_core":
            assert parts[1] in WITHOUT_TABLES, (file, parts)


@pytest.mark.parametrize("package", ["genetics", "subtyping"])
def test_one_method_does_not_import_another(package):
    methods = {path.parent for path in (SOURCE / package).glob("*/__init__.py")}
    assert len(methods) > 1
    for method in methods:
        others = [["skhetero", package, other.name] for other in methods - {method}]
        for path in method.glob("*.py"):
            assert [parts for parts in imports(path) if parts[:3] in others] == []
