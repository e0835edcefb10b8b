"""The advice for one heat."""

from sublance.base.languages import _, figure, joined
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.wording.common import Rows, Summary, kilograms, paragraphs
from sublance.report.summary import aligned, number, percent


def advice_text(advice: Summary) -> str:
    return paragraphs(
        over_limit_lines(advice),
        [*_recipe_lines(advice), joined([_cost_sentence(advice), _weight_sentence(advice)])],
        aligned(_chemistry_table(advice)) if advice["chemistry"] else [],
        [*_chance_lines(advice), *_yield_lines(advice)],
        _binding_lines(advice),
        [*advice["slips"], *advice["notes"]],
    )


def over_limit_lines(advice: Summary) -> list[str]:
    return [
        _(
            "Off grade: {element} is over its limit of {limit:g} % before anything is added, and "
            "no alloy takes it out. This recipe is for the other elements.",
            element=spelled(name),
            limit=advice["chemistry"][name]["window"][1],
        )
        for name in advice["over_limit"]
    ]


def _recipe_lines(advice: Summary) -> list[str]:
    recipes = {_("Advised, kg"): advice["additions_kg"]}
    if advice["planned"]:
        recipes = {_("Planned, kg"): advice["planned"]["additions_kg"]} | recipes
    rows = [
        [name, *(kilograms(recipe[name]) for recipe in recipes.values())]
        for name in advice["additions_kg"]
        if any(recipe[name] for recipe in recipes.values())
    ]
    return aligned([[_("Alloy"), *recipes], *rows]) if rows else [_("Add nothing.")]


def _cost_sentence(advice: Summary) -> str:
    cost, saving, plan = advice["cost"], advice["saving"], advice["planned"]
    if plan is None:
        return _("Cost: {cost:,.2f}.", cost=cost)
    if advice["additions_kg"] == plan["additions_kg"]:
        return _("Cost: {cost:,.2f}. Keep to the plan: no cheaper equal was found.", cost=cost)
    change = figure(f"{abs(saving):,.2f}")
    if plan["cost"]:
        change = _("{label} ({unit})", label=change, unit=percent(abs(saving) / plan["cost"], 1))
    if saving >= 0:
        return _("Cost: {cost:,.2f}, which is {change} less.", cost=cost, change=change)
    return _("Cost: {cost:,.2f}, which is {change} more.", cost=cost, change=change)


def _weight_sentence(advice: Summary) -> str:
    if advice["weight"] == "tapped":
        return _("The additions bring the steel to {kg:,.0f} kg.", kg=advice["final_steel_kg"])
    return _("The {kg:,.0f} kg of steel include the additions.", kg=advice["final_steel_kg"])


def _chemistry_table(advice: Summary) -> Rows:
    contents = advice["chemistry"].values()
    columns: dict[str, list[str]] = {_("Content, %"): list(advice["chemistry"])}
    if advice["planned"]:
        planned = advice["planned"]["chemistry"].values()
        columns[_("From the plan")] = [f"{each['estimate']:.3f}" for each in planned]
    columns[_("Expected content")] = [f"{each['estimate']:.3f}" for each in contents]
    if any(each["aim"] is not None for each in contents):
        aims = [each["aim"] for each in contents]
        columns[_("Aimed at")] = ["-" if aim is None else f"{aim:g}" for aim in aims]
    columns[_("Grade's window")] = [_window(each["window"]) for each in contents]
    if advice["chance_asked"] is not None:  # Or else everything was exact, so there is no band.
        columns[_("90 % band")] = [
            _("{low:.3f} to {high:.3f}", low=each["low"], high=each["high"]) for each in contents
        ]
        columns[_("Chance inside")] = [_chance(each["chance"]) for each in contents]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _window(limits: list[float | None] | None) -> str:
    low, high = limits or (0, None)
    if high is not None:
        return _("{low:g} to {high:g}", low=low, high=high)
    return _("{low:g} or more", low=low) if low else "-"


def _chance(share: float | None) -> str:
    if share is not None and share >= 0.9995:
        return _("over {share}", share=percent(0.999, 1))
    return percent(share, 1)


def _chance_lines(advice: Summary) -> list[str]:
    if advice["chance"] is None:
        return [_("There is no window, so no chance is stated.")]
    if advice["chance_asked"] is None:
        return [_("Yields and weight were given as exact, so this recipe keeps no margin.")]
    sentences = [_("Chance of being on grade: {chance}.", chance=_chance(advice["chance"]))]
    if advice["over_limit"]:
        others = _chance(advice["chance_of_others"])
        sentences.append(_("Chance of meeting the other limits: {chance}.", chance=others))
    if not advice["is_equal"]:
        sentences.append(_("Asked for: {chance:g} %.", chance=100 * advice["chance_asked"]))
        if advice["centred"]:
            sentences.append(_("That cannot be reached, so this is the centred recipe."))
    if advice["planned"]:
        sentences.append(_("The plan has {chance}.", chance=_chance(advice["planned"]["chance"])))
    return [joined(sentences), *_practice_lines(advice)]


def _practice_lines(advice: Summary) -> list[str]:
    rate = advice["plant_on_grade"]
    if rate is None:
        if advice["centred"]:
            return [_("The plant's own on-grade rate needs fitted heats of this grade.")]
        return []
    sentences = [_("The operators' own heats were inside on {share}.", share=percent(rate, 1))]
    could_plan_help = not (advice["planned"] or advice["over_limit"])
    if advice["centred"] and rate > advice["chance"] and could_plan_help:
        sentences.append(_("They see more than the record holds: give their recipe as --planned."))
    return [joined(sentences)]


def _yield_lines(advice: Summary) -> list[str]:
    named = [f"{e} {mean:.3f}" for e, (mean, _spread) in advice["yields"].items() if mean != 1]
    named += [
        _("{element} {share:.3f} from {alloy}", element=element, share=share, alloy=alloy)
        for alloy, shares in advice["alloy_yields"].items()
        for element, share in shares.items()
    ]
    return [_("Yields: {yields}.", yields=joined(named, ", "))] if named else []


def _binding_lines(advice: Summary) -> list[str]:
    if not advice["binding"]:
        return []
    rows: Rows = [["", _("Limit now"), _("Eased by"), _("Would save")]]
    for each in advice["binding"]:
        value, by = (figure(f"{each[key]:,g} {each['unit']}") for key in ("value", "eased_by"))
        rows.append([each["limit"], value, by, number(each["saving"], 3)])
    return [_("The limits that bind, and what easing each would save:"), *aligned(rows)]
