"""Advice from what is typed, what is configured and what was fitted, in that order."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike, write_text
from sublance.base.keywords import shows_options
from sublance.base.languages import N_, _
from sublance.base.names import match
from sublance.base.options import refuse_unknown
from sublance.io.reading import Source
from sublance.plants.alloy.advice import advise_json
from sublance.plants.alloy.alloy_file import read_alloys
from sublance.plants.alloy.alloys import SUPPLY, Alloys
from sublance.plants.alloy.anchoring import Anchoring
from sublance.plants.alloy.config import SCHEMA, assumed_initial, grade_windows, stated_yields
from sublance.plants.alloy.folder import CONFIG, PRACTICE
from sublance.plants.alloy.keywords import HeatKeywords
from sublance.plants.alloy.limits import InfeasibleError
from sublance.plants.alloy.options import HEAT_OPTIONS, Value
from sublance.plants.alloy.practice_file import read_practice
from sublance.plants.alloy.request import recipe_of
from sublance.plants.alloy.values import (
    HEAVIEST_KG,
    by_alloy,
    by_element,
    limits_in_json,
    number,
    windows_of,
)
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml

_STRETCH = 2.0  # times the largest dose in use


class Ladle:
    """A shop's configuration and fitted yields. Either may be absent."""

    def __init__(
        self, config: PlantConfig | None = None, practice: dict[str, Any] | None = None
    ) -> None:
        self.config, self.practice = config, practice

    @shows_options(HEAT_OPTIONS)
    def advise(
        self, alloys: Source | Alloys, steel_kg: Value, **heat: Unpack[HeatKeywords]
    ) -> dict[str, Any]:
        """The least-cost additions for one heat.

        Parameters
        ----------
        alloys
            The alloy list, with each one's contents and price: a file's path or a frame.
        steel_kg
            The steel's weight: exact, or with its standard deviation.
        """
        return self.advise_with(alloys, steel_kg, heat, overruling={})

    def advise_with(
        self,
        alloys: Source | Alloys,
        steel_kg: Value,
        heat: Mapping[str, Any],
        overruling: dict[str, Any],
    ) -> dict[str, Any]:
        """As `advise`, where `overruling` takes the place of those keys of the plain request."""
        request, notes = self._request(alloys, steel_kg, heat)
        try:
            advice = advise_json(request | overruling)
        except InfeasibleError:
            # The largest doses are the plant's habit and no limit of its bins, so they may give.
            stretched = self._request(alloys, steel_kg, heat, _STRETCH)[0]
            if stretched == request:
                raise
            advice = advise_json(stretched | overruling)
            notes.append(
                _("This heat needs a larger dose than the plant has been using: check it.")
            )
        return advice | {"notes": notes + advice["notes"]}

    @shows_options(HEAT_OPTIONS)
    def request(
        self, alloys: Source | Alloys, steel_kg: Value, **heat: Unpack[HeatKeywords]
    ) -> dict[str, Any]:
        """What `advise` would ask of `advise_json`.

        Parameters
        ----------
        alloys
            The alloy list, with each one's contents and price: a file's path or a frame.
        steel_kg
            The steel's weight: exact, or with its standard deviation.
        """
        return self._request(alloys, steel_kg, heat)[0]

    def save(self, folder: PathLike) -> None:
        """Write the configuration and the fitted yields."""
        assert self.config
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)
        write_text(json.dumps(self.practice, ensure_ascii=False), Path(folder) / PRACTICE)

    def _request(
        self,
        alloys: Source | Alloys,
        steel_kg: Value,
        heat: Mapping[str, Any],
        stretch: float = 1.0,
    ) -> tuple[dict[str, Any], list[str]]:
        """The plain request for a heat, and notes on what was assumed for it."""
        refuse_unknown(heat, HEAT_OPTIONS, noun="keyword")
        grade, chance, total_kg = heat.get("grade", ""), heat.get("chance"), heat.get("total_kg")
        initial = by_element(heat.get("initial") or {}, "initial")
        config, settings = self.config, self.config.settings if self.config else {}
        windows = grade_windows(config, grade) if config else {}
        windows |= windows_of(heat.get("window") or {})
        aims, plan = heat.get("aim") or {}, heat.get("planned") or {}
        if not (windows or aims or plan):
            if not settings.get("grades"):
                raise SublanceError(
                    _("Give a window or a planned recipe, since no grade is configured.")
                )
            raise SublanceError(
                _(
                    "Give a window, a grade of the configuration ({grades}), or a planned recipe.",
                    grades=listing(list(settings["grades"])),
                )
            )
        listed = alloys if isinstance(alloys, Alloys) else read_alloys(alloys)
        listed = stated_yields(config, listed) if config else listed
        listed = listed.with_yields(by_alloy(heat.get("alloy_yields") or {}, "alloy_yields"))
        request = {
            "alloys": self._supplied(listed, heat, recipe_of(plan, listed, HEAVIEST_KG), stretch),
            "steel_kg": steel_kg,
            "window": {name: limits_in_json(window) for name, window in windows.items()},
            "aim": dict(by_element(aims, "aim")),
            "planned": dict(plan),
            "initial": (assumed_initial(config) | initial) if config else initial,
            "yield": by_element(heat.get("yields") or {}, "yield"),
            "chance": settings.get("chance") if chance is None and not plan else chance,
            "weight": heat.get("weight") or settings.get("weight"),
            "total_kg": (settings.get("total_kg") or None) if total_kg is None else total_kg,
            "savings": heat.get("savings", True),
        }
        fitted = match(grade, self.practice["grades"]) if self.practice else None
        if grade and fitted is None and not (config and grade_windows(config, grade)):
            if self.practice:
                known = listing([name for name in self.practice["grades"] if name])
                raise SublanceError(
                    _(
                        "No heat was of grade {grade!r}. The grades are: {grades}.",
                        grade=grade,
                        grades=known,
                    )
                )
            if not windows:
                raise SublanceError(
                    _("No window is configured for grade {grade!r}: give one.", grade=grade)
                )
        if not self.practice:
            return request, listed.notes
        anchoring = Anchoring(self.practice, fitted, request)
        return anchoring.completed(), [*listed.notes, *anchoring.notes]

    def _supplied(
        self, alloys: Alloys, typed: Mapping[str, Any], plan: Floats, stretch: float
    ) -> list[dict[str, Any]]:
        """The list with its bins' limits. One that names an alloy overrules one for all."""
        records = alloys.records()
        for key in SUPPLY:
            configured = self.config.settings[key] if self.config else {}
            for given in (configured, typed.get(key) or {}):
                for name, kg in sorted(given.items(), key=lambda item: item[0] != "*"):
                    if name != "*":
                        records[alloys.place(name, key)][key] = kg
                        continue
                    for_all = number(kg, 0, 1e9, N_("{key} for all alloys"), key=key)
                    for record in records:
                        record.setdefault(key, for_all)
        # Beyond the doses that the plant uses, its yields say nothing.
        largest = self.practice["largest_kg"] if self.practice else {}
        for record, planned_kg in zip(records, plan.tolist(), strict=True):
            if name := match(record["alloy"], largest):
                most_kg = max(stretch * largest[name], record.get("always_kg", 0), planned_kg)
                record.setdefault("max_kg", most_kg)
        return records


def load(folder: PathLike, config: PathLike | None = None) -> Ladle:
    """What `fit` saved. `config` takes the place of the configuration saved with it."""
    practice = read_practice(Path(folder) / PRACTICE)
    return Ladle(PlantConfig.read(config or Path(folder) / CONFIG, SCHEMA), practice)


@shows_options(HEAT_OPTIONS)
def advise(
    alloys: Source, steel_kg: Value, *, config: PathLike | None = None, **heat: Unpack[HeatKeywords]
) -> dict[str, Any]:
    """The least-cost additions for one heat, without fitted yields.

    Parameters
    ----------
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    steel_kg
        The steel's weight: exact, or with its standard deviation.
    config
        The shop's configuration, for its grades, bins and weighing steps.
    """
    ladle = Ladle(PlantConfig.read(config, SCHEMA) if config else None)
    return ladle.advise(alloys, steel_kg, **heat)
