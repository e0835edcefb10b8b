"""A sensor as Python programs hold it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from sublance.api.keywords import FileKeywords
from sublance.base import store
from sublance.base.files import PathLike
from sublance.base.keywords import shows_options
from sublance.base.progress import Progress, silent
from sublance.engine.application import Application
from sublance.engine.explaining import with_explanations
from sublance.engine.retagging import retagged
from sublance.io.frames import Data, Origin, sources_of
from sublance.io.options import FILE_OPTIONS
from sublance.io.prediction import predict
from sublance.io.reading import ReadOptions

if TYPE_CHECKING:
    from sublance.api.what_if import WhatIf


class SoftSensor:
    """Estimates the target of new rows, going on from where its history ended."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.notes: list[str] = []
        """What the last `predict` had to say of its data, such as results that were not learned."""

    @property
    def target(self) -> str:
        return self.application.target

    @property
    def inputs(self) -> list[str]:
        """The file's own names for the columns that it estimates from."""
        layout = self.application.layout
        read = [name for name in self.application.inputs if name not in layout.without]
        return list(dict.fromkeys(map(layout.present_name, read)))

    @property
    def lab_columns(self) -> list[str]:
        layout = self.application.layout
        return [layout.present_name(name) for name in layout.lab[layout.target_count :]]

    @shows_options(FILE_OPTIONS)
    def predict(
        self,
        data: Data,
        *,
        update: bool = False,
        rename: Mapping[str, str] | None = None,
        without: str | Sequence[str] = (),
        explain: bool = False,
        progress: Progress = silent,
        **reading: Unpack[FileKeywords],
    ) -> Any:
        """A frame with `estimate`, `low`, `high`, `status` and `reason` for each row of `data`.

        A pandas frame gives a pandas frame, in its own order and with its own index. Anything else
        gives a polars frame in order of time.

        Parameters
        ----------
        data
            A file's path, a pandas or polars frame, or a list of these. Its results are learned
            as they fall due.
        update
            Whether this sensor keeps the rows and what it learned from them, and with them
            what `rename` and `without` say.
        rename
            For each column that the plant has renamed, its old name and its new one.
        without
            Inputs that are gone, or that should no longer be believed.
        explain
            Whether to add `base`, a column `due to NAME` for each driver, and `due to recent lab
            results`, which sum to the estimate.
        progress
            Called now and then with the stage's name and the share of it that is done.
        """
        application = self.application
        if rename or without:
            tags = [without] if isinstance(without, str) else without
            application = retagged(application, rename or {}, tags)
        if explain:
            application = with_explanations(application)
        done = predict(application, sources_of(data), ReadOptions.of(reading), progress)
        self.notes = done.notes
        if update:
            self.application = with_explanations(done.after, False) if explain else done.after
        return Origin.of(data).given_back(done.rows, done.source, done.places)

    def what_if(self, changes: Mapping[str, float | str]) -> "WhatIf":
        """What the plant's history says would follow a lasting change, or that it cannot tell.

        Parameters
        ----------
        changes
            For each tag, a number to add; or as text "+3", "-5%", or with no sign a new value.
        """
        from sublance.api.what_if import what_if

        return what_if(self.application, changes)

    def save(self, path: PathLike) -> None:
        """Write the sensor file, whole or not at all."""
        store.save(self.application.for_saving(), path)

    def __repr__(self) -> str:
        return f"<sensor for {self.target}, after {self.application.history.end:,} rows>"
