"""Learns a shop's yields, and builds and tests sensors of its elements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sublance.base.files import PathLike
from sublance.base.languages import reworded
from sublance.base.progress import Progress, silent
from sublance.engine.parts.assembly import assembled
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy.config import elements_of
from sublance.plants.alloy.folder import DEFAULT_MODEL, sensor_file
from sublance.plants.alloy.heat_yields import yields_of
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.ladle import Ladle
from sublance.plants.alloy.practice import learn_practice
from sublance.plants.alloy.sensors import fit_element
from sublance.plants.alloy.slips import slips
from sublance.plants.alloy.wording.fit import fit_text
from sublance.plants.sensor_files import save_apart
from sublance.report.headline import Headline


class FittedLadle(Ladle):
    """A new ladle, which also has sensors and their tests. Printing it gives the summary."""

    def __init__(self, heats: Heats, elements: list[str], progress: Progress) -> None:
        found = {element: yields_of(heats, element) for element in elements}
        practice: dict[str, Any] = learn_practice(heats) | {"elements": elements}
        super().__init__(heats.config, practice)
        yields = {grade: each["yield"] for grade, each in practice["grades"].items()}
        self.heats = heats
        self.element_fits = {e: fit_element(heats, e, each, progress) for e, each in found.items()}
        self.summary: dict[str, Any] = {
            "yields": {grade: each for grade, each in yields.items() if each},
            "yield_differences": practice["yield_differences"],
            "no_yield": [element for element in elements if element not in yields[""]],
            "elements": {element: fitted.summary for element, fitted in self.element_fits.items()},
            "slips": slips(heats.alloys),
            "notes": heats.notes,
        }

    def save(self, folder: PathLike) -> None:
        """Write every element's sensors, the configuration and the fitted yields."""
        for element, fitted in self.element_fits.items():
            for model, sensor in fitted.sensors.items():
                if model != DEFAULT_MODEL:
                    sensor.save(sensor_file(Path(folder), element, model))
        # Saved together, the default sensors answer alone exactly as they do in the whole shop.
        defaults = [
            fitted.sensors[DEFAULT_MODEL].application for fitted in self.element_fits.values()
        ]
        save_apart(assembled(defaults), [sensor_file(Path(folder), e) for e in self.element_fits])
        super().save(folder)

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        from sublance.plants.alloy.reports.fit import element_headline

        first = next(iter(self.element_fits))
        return element_headline(first, self.summary["elements"][first])

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.alloy.reports.fit import write_fit

        element_fits = list(self.element_fits.values())
        write_fit(self.heats, element_fits, reworded(self.summary), path, simulated)

    def __str__(self) -> str:
        return fit_text(reworded(self.summary))


def fit(
    data: Data,
    alloys: Source,
    config: PathLike | None = None,
    *,
    elements: Sequence[str] = (),
    progress: Progress = silent,
) -> FittedLadle:
    """Learn the yields that advice needs, and build and test sensors of the elements.

    Parameters
    ----------
    data
        The heats: a file's path, a pandas or polars frame, or a list of these.
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    config
        The file that `sublance alloy init` drafts. Without it, roles are guessed from names.
    elements
        The elements to build sensors of. Default: those in the configuration.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    heats = read_heats(data, alloys, config)
    return FittedLadle(heats, elements_of(heats.config, elements), progress)
