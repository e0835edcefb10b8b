"""Every decision about columns, clocks and delays, and the parts of an application that follow."""

from dataclasses import dataclass, field, fields, replace

from sublance.engine.events import Span
from sublance.engine.intake.clocks import CountedClock, RisingClock
from sublance.engine.intake.joins import Joins
from sublance.engine.intake.stops import Condition, Stops
from sublance.engine.intake.sums import Sums
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Stage
from sublance.engine.sensor.normal.bounds import Bounds
from sublance.engine.sensor_estimator import SensorColumns


@dataclass(eq=False, kw_only=True)
class Spec(Layout):
    """A layout as `fit` works it out, with the decisions that its lists of columns follow from."""

    target: str
    ahead: Span
    inputs: list[str] = field(default_factory=list)
    lab_columns: list[str] = field(default_factory=list)
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each text input, its values and their shares of the training rows."""
    constants: dict[str, float] = field(default_factory=dict)
    """Left out of the model, but watched in case they move."""
    sums: dict[str, dict[str, float]] = field(default_factory=dict)
    """Inputs that are weighted sums of columns."""
    zeros: list[str] = field(default_factory=list)
    when: Condition | None = None
    bounds: Bounds | None = None
    """Those of the target, if the user gave them."""
    key_step: float = 1.0
    key_gap: float = float("inf")

    @property
    def results(self) -> list[str]:
        """The columns of a lab result."""
        return [self.target, *self.lab_columns]

    @property
    def input_tags(self) -> list[str]:
        """The column behind each input of the model. A text column gives one for each value."""
        return [name for name in self.inputs for _ in self.categories.get(name, [name])]

    @property
    def tags(self) -> list[str]:
        """The columns of a reading: the inputs, the word of each text, the constants."""
        return [*self.input_tags, *self.categories, *self.constants]

    @property
    def tested(self) -> list[str]:
        """The columns of the `--when` condition."""
        return self.when.columns if self.when else []

    @property
    def read_inputs(self) -> list[str]:
        """The inputs, with each sum replaced by its columns."""
        return self.terms_of(self.inputs)

    def terms_of(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys(term for name in names for term in self.sums.get(name, [name])))

    def layout(self) -> Layout:
        made = {
            name
            for join in self.joins
            for ours in join.columns
            for name in (ours, join.mean_of(ours))
        }
        comparisons = self.when.comparisons if self.when else []
        worded = {*self.categories, *(c.column for c in comparisons if isinstance(c.value, str))}
        used = self.terms_of([*self.inputs, *self.tested])
        needed = [name for name in used if name not in made]
        watched = [name for name in self.constants if name not in used]
        return replace(
            Layout(**{item.name: getattr(self, item.name) for item in fields(Layout)}),
            numbers=[n for n in (*needed, *watched) if n not in worded and n not in made],
            texts=[name for name in needed if name in worded] + self._key_column(),
            optional=[*watched, *self._key_column()],
            lab=self.results,
        )

    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        if self.joins:
            stages.append(Joins(self.joins, self.when))
        if self.sums:
            stages.append(Sums(self.sums, self.zeros))
        if self.when:
            stages.append(Stops.of(self.when))
        if not self.time:
            stages.append(self.counted_clock())
        elif self.group:
            stages.append(RisingClock())
        return stages

    def counted_clock(self) -> CountedClock:
        return CountedClock(next(iter(self._key_column()), None), self.key_step, self.key_gap)

    def sensor_columns(self) -> SensorColumns:
        return SensorColumns(self.inputs, self.results, self.categories, list(self.constants))

    def _key_column(self) -> list[str]:
        """The keys' own text is needed only where it stands in for a clock."""
        return [self.key] if self.key and not self.time else []
