"""What each part of the default blend contributes, on the real series.

python benchmarks/accuracy.py
"""

import json
from collections.abc import Callable

import numpy as np
import polars as pl
from harness import SHARED

from sublance.api.fitting import FittedSensor
from sublance.engine.sensor.blend import Member
from sublance.training.job import Job, prepare
from sublance.training.options import FitOptions
from sublance.training.recipes import recipe_of

VARIANTS: dict[str, Callable[[Member], bool]] = {
    "The whole blend": lambda member: True,
    "Without the LS-SVM on smoothed inputs": lambda member: "smoothed" not in member.name,
    "Without the LS-SVM on everything": lambda member: member.name != "LS-SVM, on all history",
    "Without the drifting linear model": lambda member: "drifting" not in member.name,
    "Without ridge": lambda member: "ridge" not in member.name,
}


def error(name: str, delay: int, keep: Callable[[Member], bool]) -> float:
    def recipe(job: Job):
        features, members = recipe_of(job)
        return features, list(filter(keep, members))

    frame = pl.read_csv(SHARED / "tasks" / f"{name}.csv", infer_schema_length=None).cast(float)
    truth, cut = frame.drop_in_place("truth"), int(0.7 * len(frame))
    sensor = FittedSensor(prepare([frame[:cut]], FitOptions("y", delay=delay)), recipe=recipe)
    return ((sensor.predict(frame[cut:])["estimate"] - truth[cut:]) ** 2).mean() ** 0.5


def main() -> None:
    tasks = json.loads((SHARED / "tasks" / "anchors.json").read_text())
    print("| RMSE over the best peer's | Geometric mean | Worst series |\n|---|--:|--:|")
    for title, keep in VARIANTS.items():
        ratios = [
            error(name, task["delay"], keep) / min(task["rmse"].values())
            for name, task in tasks.items()
        ]
        print(
            f"| {title} | {np.exp(np.mean(np.log(ratios))):.3f} | {max(ratios):.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
