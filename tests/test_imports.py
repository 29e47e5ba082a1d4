"""No import cycle, counting imports inside functions and those for type checking. import-linter holds the layers."""

import graphlib
from collections import defaultdict

import grimp
import pytest

PACKAGES = ("frontend_dsp", "kwscope", "mcu_bridge", "service")


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    assert graph.direct_import_exists(importer="service.cli.serve", imported="service.server.app")  # In a function.
    return [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]


def cycle_in(imports):
    needs = defaultdict(set)
    for importer, imported in imports:
        needs[importer].add(imported)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


def between_siblings(imports):
    """Each import as one between the two files or sub-packages at which the two names part."""
    for importer, imported in imports:
        ours, theirs = importer.split("."), imported.split(".")
        for depth in range(1, min(len(ours), len(theirs)) + 1):
            if ours[:depth] != theirs[:depth]:
                yield ".".join(ours[:depth]), ".".join(theirs[:depth])
                break


def test_no_files_form_a_cycle(imports):
    assert cycle_in(imports) is None


def test_no_sub_packages_form_a_cycle(imports):
    assert cycle_in(between_siblings(imports)) is None


def test_a_cycle_of_sub_packages_is_found_though_their_files_form_none():
    imports = [("top.a.one", "top.b.one"), ("top.b.two", "top.a.two")]
    assert cycle_in(imports) is None
    assert set(cycle_in(between_siblings(imports))) == {"top.a", "top.b"}
