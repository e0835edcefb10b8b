"""Steps for what a finishing mill stored in format 1."""

from sublance.base.tree import Node


def practice_1(node: Node) -> Node:
    """Version 1 named each stand's sensor file inside the stand's applicability domain."""
    files, domains = {}, {}
    for stand, domain in node["stands"].items():
        files[stand] = domain["sensor"]
        fields = {name: value for name, value in domain.fields.items() if name != "sensor"}
        domains[stand] = Node(domain.kind, 2, fields)
    limits = {name: node[name] for name in ("wedge_limit_um", "off_centre_limit_mm")}
    return Node(node.kind, 2, limits | {"files": files, "domains": domains})


def outputs_of_format_1(target: str, method: str) -> list[Node]:
    """A mill's sensor kept no limits, so it gives no preset until its folder has supplied them."""
    if target.endswith(" preset of good coils") and method == "svr":
        return [Node("unknown-limits", 1, {})]
    return []


STEPS = {
    ("levelling-practice", 1): practice_1,
}
