"""Each folder imports only those before it, and the confined child imports nothing but itself."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["algorithms", "theory", "oracle", "reports", "cli"]


def imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def breaches(folder, allowed):
    found = []
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["bellcheck", *path.parent.relative_to(ROOT).parts])
        names = imports(path.read_text(encoding="utf-8"), package)
        found += [
            f"{path.name}: {name}" for name in names if name.startswith("bellcheck") and not name.startswith(allowed)
        ]
    return found


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    assert breaches(layer, tuple(f"bellcheck.{name}." for name in LAYERS[: LAYERS.index(layer) + 1])) == []


def test_the_childs_side_imports_only_itself():
    assert breaches("oracle/inside", ("bellcheck.oracle.inside.",)) == []


def test_an_import_against_the_order_would_be_seen():
    assert breaches("theory", ("bellcheck.theory.",))
