"""Alloy advice and the audit, beside the same programmes written plainly in PuLP.

PuLP runs with its default solver, CBC, and with HiGHS. The ratio is against the faster.
"""

import math
from pathlib import Path

import numpy as np
import pulp
from harness import SHARED, duration, timed

from sublance.plants.alloy import Audit, advise_json
from sublance.plants.alloy.heats import read_heats

GOAL = 2
CONFIG = Path(__file__).parents[1] / "examples" / "alloy" / "converter.toml"
SOLVERS = {"CBC": pulp.PULP_CBC_CMD, "HiGHS": pulp.HiGHS}
HEAT = {
    "steel_kg": 72_000,
    "initial": {"C": 0.06, "Mn": 0.11, "Si": 0.003, "V": 0, "P": 0.02, "S": 0.03},
    "yield": {"C": 0.92, "Mn": 0.9, "Si": 0.75, "V": 0.95, "P": 1, "S": 1},
    "window": {
        "C": [0.22, 0.24],
        "Mn": [1.28, 1.39],
        "Si": [0.34, 0.40],
        "V": [0.032, 0.036],
        "P": [0, 0.045],
        "S": [0, 0.045],
    },
}


def recipe_in_pulp(request, solver, steps):
    """The least cost."""
    alloys, steel = request["alloys"], request["steel_kg"]
    problem, kg = pulp.LpProblem("recipe"), []
    for index, alloy in enumerate(alloys):
        step, kind = (alloy["step_kg"], "Integer") if steps else (1, "Continuous")
        most = math.floor(alloy["max_kg"] / step) if steps else alloy["max_kg"]
        kg.append(step * pulp.LpVariable(f"x{index}", 0, most, kind))
    problem += pulp.lpSum(a["price"] / 1000 * x for a, x in zip(alloys, kg, strict=True))
    mass = steel + pulp.lpSum(kg)
    for element, (low, high) in request["window"].items():
        added = pulp.lpSum(a[element] * x for a, x in zip(alloys, kg, strict=True))
        held = request["initial"][element] / 100 * steel + request["yield"][element] * added
        problem += held >= low / 100 * mass
        problem += held <= high / 100 * mass
    problem.solve(solver(msg=False, gapRel=1e-6))
    assert pulp.LpStatus[problem.status] == "Optimal"
    return pulp.value(problem.objective)


def savings_in_pulp(request, solver, steps, binding):
    """The recipe, and a further solve for each limit that binds. It is told which those are."""
    cost = recipe_in_pulp(request, solver, steps)
    base = recipe_in_pulp(request, solver, False) if steps else cost
    savings = []
    for limit in binding:
        side, _, name = limit["limit"].replace("largest dose of", "dose").partition(" ")
        window, alloys, by = dict(request["window"]), request["alloys"], limit["eased_by"]
        if side == "dose":
            alloys = [a | {"max_kg": a["max_kg"] + by * (a["alloy"] == name)} for a in alloys]
        else:
            window[name] = np.add(window[name], [-by, 0] if side == "lowest" else [0, by]).tolist()
        eased = request | {"window": window, "alloys": alloys}
        savings.append(base - recipe_in_pulp(eased, solver, False))
    assert np.allclose(savings, [limit["saving"] for limit in binding], rtol=0.05, atol=0.02)
    return cost


def audit_in_pulp(heats, held, solver):
    """The mean cost of the cheapest like-for-like recipes."""
    alloys, largest, costs = heats.alloys, heats.largest_doses_kg.tolist(), []
    prices, contents = alloys.price.tolist(), {e: v.tolist() for e, v in alloys.contents.items()}
    for used in heats.additions_kg.tolist():
        problem, kg = pulp.LpProblem("swap"), []
        for index, (name, dose) in enumerate(zip(alloys.names, used, strict=True)):
            low, high = (dose, dose) if name in held else (0, max(dose, largest[index]))
            kg.append(pulp.LpVariable(f"x{index}", low, high))
        problem += pulp.lpDot(prices, kg) / 1000
        for element, shares in contents.items():
            given, got = np.dot(shares, used), pulp.lpDot(shares, kg)
            if element not in ("P", "S"):
                problem += got >= given
            if element in ("C", "Mn", "Si", "P", "S"):
                problem += got <= given * (1.05 if element in ("P", "S") else 1.001)
        problem.solve(solver(msg=False))
        costs.append(pulp.value(problem.objective))
    return float(np.mean(costs))


def row(work, ours, peer):
    ours = timed(ours)
    peers = [timed(lambda solver=solver: peer(solver)) for solver in SOLVERS.values()]
    ratio = min(each.seconds for each in peers) / ours.seconds
    times = [duration(each.seconds) for each in (*peers, ours)]
    costs = ", ".join(f"{each.value:,.1f}" for each in (ours, *peers))
    goal = f"{GOAL}x" + ("" if ratio >= GOAL else ", missed")
    print(f"| {' | '.join([work, *times, f'{ratio:.1f}x', goal, costs])} |", flush=True)


def main():
    files = (SHARED / "data" / f"converter-{name}.xlsx" for name in ("heats", "alloys"))
    heats = read_heats(*files, CONFIG)
    print("| Work | PuLP, CBC | PuLP, HiGHS | Ours | Ratio | Goal | Cost, ours first |")
    print("|---|--:|--:|--:|--:|--:|---|")
    doses = zip(heats.alloys.records(), heats.largest_doses_kg.tolist(), strict=True)
    plain = [alloy | {"max_kg": most} for alloy, most in doses]
    stepped = [alloy | {"step_kg": 1 if alloy["price"] > 100_000 else 5} for alloy in plain]
    for steps, alloys in ((False, plain), (True, stepped)):
        request = HEAT | {"alloys": alloys}
        binding = advise_json(request)["binding"]
        row(
            f"One advice{' in weighing steps' * steps}, with the savings at {len(binding)} limits",
            lambda request=request: advise_json(request)["cost"],
            lambda solver, r=request, s=steps, b=binding: savings_in_pulp(r, solver, s, b),
        )
        row(
            "The recipe alone, from a list that it has seen before",
            lambda request=request: advise_json(request | {"savings": False})["cost"],
            lambda solver, r=request, s=steps: recipe_in_pulp(r, solver, s),
        )
    held = Audit(heats).summary["held"]
    row(
        f"The whole audit of {len(heats.names):,} heats, against PuLP's headline alone",
        lambda: Audit(heats).summary["cheapest"],
        lambda solver: audit_in_pulp(heats, held, solver),
    )


if __name__ == "__main__":
    main()
