import random

from triage.kernels.canonical.graph import Definition, Graph


def graph_of(nodes):
    return Graph(lambda key: Definition("callee", "", nodes[key][0], nodes[key][1]))


def shape(nodes, root):
    """Equal exactly when the two are the same but for their keys."""
    order = [root]
    for key in order:
        order += [to for to in dict.fromkeys(nodes[key][1]) if to not in order]
    return tuple((nodes[key][0], *map(order.index, nodes[key][1])) for key in order)


def test_fingerprints_are_equal_exactly_for_equal_graphs():
    chance = random.Random(8)
    seen = []
    for _ in range(3000):
        keys = range(chance.randint(1, 5))
        nodes = [(chance.choice("aab"), chance.choices(keys, k=chance.choice((0, 0, 1, 2, 3)))) for _ in keys]
        graph = graph_of(nodes)
        seen += [(shape(nodes, root), graph.fingerprint(root)) for root in chance.sample(keys, len(keys))]
    shapes, fingerprints = map(set, zip(*seen, strict=True))
    assert 1000 < len(shapes) == len(fingerprints) == len(set(seen)) < len(seen) / 2


def test_kernels_with_the_same_callees_share_one_walk(monkeypatch):
    nodes = {n: ("callee", [n + 1]) for n in range(100)} | {100: ("leaf", [])}
    for n in range(50):
        nodes |= {f"kernel {n}": (str(n), [f"array {n}", 0]), f"array {n}": ("array", [])}
    graph, walks = graph_of(nodes), []
    reach = graph.reach
    monkeypatch.setattr(graph, "reach", lambda roots: walks.append(roots) or reach(roots))
    assert len({graph.fingerprint(f"kernel {n}") for n in range(50)}) == 50
    assert len(walks) == 1
