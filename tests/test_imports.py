"""The layers' own order is checked by `lint-imports`."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle_even_for_types():
    graph = grimp.build_graph("sublance", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
