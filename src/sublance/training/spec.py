"""Every decision about columns, clocks and delays, and the parts of an application that follow."""

from dataclasses import dataclass, field, fields, replace

from sublance.base.store import fork
from sublance.engine.events import Span
from sublance.engine.formulas.terms import Term, columns_behind, formulas_behind
from sublance.engine.intake.clocks import CountedClock, RisingClock
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.heat_samples import HeatSamples
from sublance.engine.intake.joins import Joins
from sublance.engine.intake.roll_ups import RollUps
from sublance.engine.intake.stops import Condition, Stops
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
    joined_formulas: dict[str, Term] = field(default_factory=dict)
    """The sums, and the formulas that are worked out after the joins."""
    zeros: list[str] = field(default_factory=list)
    """Columns in which a blank means none."""
    heat_samples: HeatSamples | None = None
    own_names: list[str] = field(default_factory=list)
    """All the columns of the target's table."""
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
        return self.sensor_columns().input_tags

    @property
    def tags(self) -> list[str]:
        """The columns of a reading: the inputs, the word of each text, the constants."""
        return [*self.input_tags, *self.categories, *self.constants]

    @property
    def tested(self) -> list[str]:
        """The columns of the `--when` condition."""
        return self.when.columns if self.when else []

    @property
    def compared_with_words(self) -> list[str]:
        """The columns that `--when` or a joined formula takes as text."""
        comparisons = self.when.comparisons if self.when else []
        names = [each.column for each in comparisons if isinstance(each.value, str)]
        return names + [n for term in self.joined_formulas.values() for n in term.text_columns]

    @property
    def read_inputs(self) -> list[str]:
        """The inputs, with each sum or joined formula replaced by its columns."""
        return self.terms_of(self.inputs)

    def terms_of(self, names: list[str]) -> list[str]:
        return [name for name in columns_behind(names, self.joined_formulas) if name != self.time]

    @property
    def rolled_up(self) -> list[str]:
        """The columns that are made of a heat's events and earlier samples."""
        totals = [name for join in self.joins if join.events for name in join.made]
        return totals + (self.heat_samples.made if self.heat_samples else [])

    def is_taken(self, name: str) -> bool:
        """Whether the target's table or a join already has a column of this name."""
        return name in self.own_names or any(name in (*j.columns, *j.made) for j in self.joins)

    def layout(self) -> Layout:
        made = {*self.rolled_up, *(name for join in self.joins for name in join.made)}
        worded = {*self.categories, *self.compared_with_words}
        used = self.terms_of([*self.inputs, *self.tested])
        needed = [name for name in used if name not in made]
        watched = [name for name in self.constants if name not in used]
        joined = [name for join in self.joins for name in join.columns.values()]
        return replace(
            Layout(**{item.name: getattr(self, item.name) for item in fields(Layout)}),
            numbers=[n for n in (*needed, *watched) if n not in worded and n not in made],
            texts=[name for name in needed if name in worded] + self._key_column(),
            optional=[*watched, *self._key_column()],
            lab=self.results,
            formulas=formulas_behind([*self.results, *used, *watched, *joined], self.formulas),
        )

    def joining_stages(self) -> list[Stage]:
        stages: list[Stage] = []
        if lookups := [join for join in self.joins if not join.events]:
            stages.append(Joins(lookups, self.when))
        if self.has_events:
            events = [join for join in self.joins if join.events]
            stages.append(RollUps(events, fork(self.heat_samples)))
        return stages

    def stages(self) -> list[Stage]:
        stages, used = self.joining_stages(), [*self.inputs, *self.tested]
        formulas = formulas_behind(used, self.joined_formulas)
        zeros = [name for name in self.zeros if name in self.terms_of(used)]
        if formulas or zeros:
            stages.append(Formulas(formulas, zeros, self.time))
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
