"""The yields of the heats, and the tests of an element's sensors."""

import numpy as np
import polars as pl

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.wording.common import Rows, Summary, paragraphs
from sublance.report.summary import aligned, number, percent, thousands, verdict_label

TEST_NOTE = N_(
    "The first two columns test the latest heats in time order. The 10-fold ones are the paper's "
    "test, which shuffles all heats, so that later ones help to estimate earlier ones."
)


def yields_text(rows: pl.DataFrame) -> str:
    lines = []
    for element in rows.drop("heat", "flag", "reason").columns:
        values = rows[element].drop_nulls().to_numpy()
        lines.append(
            _(
                "{element}: median yield {median:.3f} on {known:,} of {heats:,} heats; {over:,} "
                "are over 1.",
                element=element,
                median=np.median(values),
                known=len(values),
                heats=rows.height,
                over=np.sum(values > 1),
            )
        )
    counts = {flag: (rows["flag"] == flag).sum() for flag in ("impossible", "doubtful")}
    lines.append(_("Flagged: {impossible:,} impossible, {doubtful:,} doubtful.", **counts))
    return "\n".join(lines)


def fit_text(summary: Summary) -> str:
    yields = [*aligned(advice_yield_table(summary)), *advice_yield_sentences(summary)]
    parts = [[_("Yields that advice uses"), *yields]]
    for element, found in summary["elements"].items():
        opening = _(
            "The sensors of {element}, from {heats:,} heats. Left out as impossible: "
            "{impossible:,}.",
            element=element,
            heats=found["heats"],
            impossible=found["impossible"],
        )
        closing = [verdict_sentence(element, found), *driver_sentences(element, found)]
        parts.append([opening, *aligned(score_table(found)), *closing])
    return paragraphs(*parts, [_(TEST_NOTE), *summary["slips"], *summary["notes"]])


def advice_yield_table(summary: Summary) -> Rows:
    rows: Rows = [[_("Grade and element"), _("Yield"), _("Standard deviation"), _("Heats")]]
    for grade, yields in summary["yields"].items():
        for element, (mean, spread, count) in yields.items():
            name = joined([grade or _("All grades"), element], ": ")
            rows.append([name, f"{mean:.3f}", number(spread, 2), thousands(count)])
    return rows


def advice_yield_sentences(summary: Summary) -> list[str]:
    lines: list[str] = []
    for element, differences in summary["yield_differences"].items():
        for alloy, by in differences.items():
            gaps = {"element": spelled(element), "alloy": alloy, "by": abs(by)}
            if by > 0:
                lines.append(
                    _("The yield of {element} from {alloy} is {by:.3f} higher than that.", **gaps)
                )
            else:
                lines.append(
                    _("The yield of {element} from {alloy} is {by:.3f} lower than that.", **gaps)
                )
    if lacking := summary["no_yield"]:
        lines.append(
            _(
                "The heats do not show the yield of {elements}: advice asks for it.",
                elements=listing(lacking),
            )
        )
    return lines


def score_table(found: Summary) -> Rows:
    """`found` is the summary of one element, here and below."""
    titles = [_("Final, %"), _("Yield"), _("10-fold final"), _("10-fold yield")]
    rows: Rows = [[_("RMSE"), *titles, _("Against the mean")]]
    for title, score in found["scores"].items():
        errors = [
            number(test.get(key), 3)
            for test in (score, score["ten_fold"] or {})
            for key in ("final_rmse", "yield_rmse")
        ]
        rows.append([_(title), *errors, _against_the_mean(score)])
    return rows


def _against_the_mean(score: Summary) -> str:
    gain = score["gain_over_mean"]
    if gain and not gain["value"]:  # It is the mean itself.
        return "-"
    if gain and gain["high"] < 0:
        return _("worse")
    return verdict_label(score["verdict"])


def verdict_sentence(element: str, found: Summary) -> str:
    scores, gaps = found["scores"], {"element": spelled(element), "heats": found["test_heats"]}
    if any(score["verdict"] == "too-little-data" for score in scores.values()):
        return _("{heats} test heats are too few to judge the estimates of {element}.", **gaps)
    gains = [
        _("{method} by {gain}", method=_(title), gain=percent(score["gain_over_mean"]["value"]))
        for title, score in scores.items()
        if score["verdict"] == "better"
    ]
    if not gains:
        return _(
            "Nothing is shown to beat the grade's mean for final {element}, on the latest "
            "{heats:,} heats.",
            **gaps,
        )
    return _(
        "For final {element}, on the latest {heats:,} heats, the grade's mean is beaten: {gains}.",
        gains=listing(gains),
        **gaps,
    )


def driver_sentences(element: str, found: Summary) -> list[str]:
    share, slope, usual = found["arithmetic_share"], found["dose_slope"], found["median_yield"]
    lines: list[str] = []
    if named := [_driver(each) for each in found["drivers"][:4]]:
        lines.append(_("The yield moves most with: {drivers}.", drivers=listing(named)))
    if share is not None and share > 0.5:
        lines.append(
            _(
                "{share} of its variance is arithmetic: it would be there had every heat ended on "
                "its grade's mean. So judge a model on final chemistry, not on yield.",
                share=percent(share),
            )
        )
    if slope is not None and slope < usual / 2:
        lines.append(
            _(
                "A point more of added {element} went with {slope:+.3f} in the steel, where the "
                "mass balance says {usual:+.2f}: the operators compensate. Never choose a dose by "
                "a sensor.",
                element=element,
                slope=slope,
                usual=usual,
            )
        )
    return lines


def _driver(driver: Summary) -> str:
    if driver["in_formula"]:
        return _("{name} (r {r:+.2f}, in its formula)", name=driver["name"], r=driver["r"])
    return _("{name} (r {r:+.2f})", name=driver["name"], r=driver["r"])
