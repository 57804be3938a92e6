"""The shape of the source. `lint-imports` checks the layers, and this the modules within them."""

import graphlib

import grimp

from imgquant.formats.registry import FORMATS
from imgquant.formats.signatures import KINDS


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("imgquant", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # Readers and writers are imported by their names in a table.
    for each in FORMATS.values():
        imports["imgquant.formats.encoding"].add(
            f"imgquant.formats.{each.writer}".rpartition(".")[0]
        )
    for each in KINDS.values():
        reader = f"imgquant.formats.images.{each.reader}".rpartition(".")[0]
        imports["imgquant.formats.images.frames"].add(reader)
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
