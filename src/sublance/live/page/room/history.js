// The panel of a sensor's history: which period it shows, and the ways to move through it.

import { element, fill, oneAtATime, table } from "../dom.js";
import { ask } from "../service.js";
import { _, ngettext } from "../words.js";
import { inService } from "./addresses.js";
import { drawChart, pointText, resultText } from "./chart.js";
import { openLabForm } from "./lab.js";
import { exact, withUnit, writerFor } from "./numbers.js";
import { standingLabel } from "./statuses.js";
import { clockNote, duration, forSensor, isoOf, shownTime, wallOf } from "./times.js";
import { pacing } from "./trend.js";

const HOUR = 3600, DAY = 24 * HOUR;
const QUICK_PERIODS = [
  [_("Latest"), null], [_("Hour"), HOUR], [_("8 hours"), 8 * HOUR], [_("Day"), DAY],
  [_("Week"), 7 * DAY], [_("Month"), 30 * DAY], [_("Year"), 365 * DAY],
];
const LISTED_RESULTS = 8, PATIENCE_MS = 60_000, SHORTEST_MS = 5000, POINTING_MS = 4000;

function notes(trend, state) {
  const counted = ngettext("{count} reading in this period.", "{count} readings in this period.", trend.rows);
  return [
    counted,
    trend.seconds_a_point && _("Each point stands for {duration}: zoom in for more.", { duration: duration(trend.seconds_a_point) }),
    trend.results_thinned && _("Only some of the results are drawn."),
    clockNote(state),
  ].filter(Boolean).map((sentence) => element("span", sentence));
}

export function historyPanels(name) {
  // `period` is { last } in seconds, or { start, end } as walls. A `last` of null is the default.
  let state, group, trend, period = { last: null }, quickPeriod = period;
  let asked = 0, paced = pacing(), pointedAt = 0, place = null, isEditing = false;

  const button = (text, label, onclick) => element("button", { type: "button", title: label, "aria-label": label, onclick }, text);
  const quick = QUICK_PERIODS.map(([text, last]) => element("button", { type: "button", onclick: () => choose({ last }) }, text));
  const quantity = element("select", { name: "quantity", "aria-label": _("What to draw"), onchange: () => choose(period) });
  const [from, to] = ["from", "to"].map((end) => element("input", { name: end, type: "datetime-local", step: 1, required: true }));
  const onsubmit = oneAtATime(() => choose({ start: wallOf(from.value), end: wallOf(to.value) }));
  const chart = element("div.chart", { tabIndex: 0, role: "application", onkeydown, onpointermove: () => (pointedAt = Date.now()),
    "aria-label": _("History. The left and right arrows read its points, and plus and minus zoom.") });
  const legend = element("p.faint.legend.parts");
  const fault = element("p.fault", { role: "alert" }), note = element("p.faint.note.parts"), readout = element("output.readout");
  const panel = element("section.panel.history",
    element("div.tools", element("h2", _("History")), quantity, element("div.periods", quick), element("div.periods",
      button("‹", _("Earlier"), () => move(-0.5, 1)), button("−", _("Zoom out"), () => move(0, 2)),
      button("+", _("Zoom in"), () => move(0, 0.5)), button("›", _("Later"), () => move(0.5, 1)))),
    fault, legend, chart, readout,
    element("form.tools", { onsubmit, oninput: () => (isEditing = true) },
      element("label", _("From"), from), element("label", _("Until"), to), element("button", _("Show")), note),
  );
  const results = element("section.panel.results");

  function choose(chosen) {
    period = chosen;
    if ("last" in chosen) quickPeriod = chosen;
    isEditing = false;
    return load();
  }

  // Shifts the period by a share of itself, and stretches it about its middle.
  function move(shift, stretch) {
    if (!trend) return;
    const { start = wallOf(trend.start), end = wallOf(trend.end) } = period;
    const middle = start + (end - start) * (0.5 + shift), half = Math.max((end - start) * stretch, SHORTEST_MS) / 2;
    choose({ start: middle - half, end: middle + half });
  }

  async function load() {
    if (!state) return;
    const own = ++asked, ends = "last" in period ? period : { start: forSensor(isoOf(period.start), state), end: forSensor(isoOf(period.end), state) };
    for (const [number, each] of quick.entries()) each.setAttribute("aria-pressed", QUICK_PERIODS[number][1] === period.last);
    panel.setAttribute("aria-busy", "true");
    try {
      const found = await ask(inService(name, "/trend"), { query: { ...ends, group, quantity: quantity.value }, patience: PATIENCE_MS });
      if (own === asked) await show(found);
    } catch (error) {
      if (own === asked) fault.textContent = error.message;
    }
    if (own === asked) panel.setAttribute("aria-busy", "false");
  }

  const drawn = () => state.quantities.find((each) => each.name === quantity.value);

  async function show(found) {
    const isFirst = !chart.on;
    trend = found;
    fault.textContent = "";
    fill(note, notes(trend, state));
    if (!isEditing && !from.form.contains(document.activeElement)) {
      [from.value, to.value] = [trend.start, trend.end].map((time) => isoOf(wallOf(time)).slice(0, 19));
    }
    showResults();
    await drawChart(chart, legend, trend, drawn(), state);
    if (!isFirst) return;
    chart.on("plotly_doubleclick", () => choose(quickPeriod));
    chart.on("plotly_relayout", (change) => {
      if (!change["xaxis.range[0]"]) return;
      // Plotly leaves out the parts of a time that are zero.
      const [start, end] = chart.layout.xaxis.range.map((text) => wallOf((text + "0000-01-01 00:00:00".slice(text.length)).replace(" ", "T")));
      choose({ start, end });
    });
  }

  function showResults() {
    const latest = trend.results_thinned ? [] : trend.results.slice(-LISTED_RESULTS).reverse(), mark = JSON.stringify(latest);
    results.hidden = !state.lab_value || !latest.length;
    if (results.mark === mark) return;
    results.mark = mark;
    const { unit } = drawn(), widths = trend.points.filter((point) => point.estimate !== null).map((point) => point.high - point.low);
    const write = writerFor(widths.at(-1));
    const rows = latest.map((result) => [
      result.id, shownTime(result.time), withUnit(exact(result.value), unit), withUnit(write(result.estimate), unit),
      element(`span.${result.standing}`, standingLabel(result.standing)),
      element("button", { onclick: () => openLabForm(state, group, result.id) }, _("Correct it")),
    ]);
    fill(results, element("h2", _("The last results of this period")),
      table([_("Sample"), _("Time"), state.plant === "levelling" ? _("Preset used") : _("Lab result"), _("Estimate"), _("Status"), ""], rows));
  }

  function onkeydown(event) {
    const count = trend?.points.length ?? 0, last = count - 1;
    const wanted = { ArrowLeft: (place ?? count) - 1, ArrowRight: (place ?? -1) + 1, Home: 0, End: last }[event.key];
    const zoom = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(zoom || (count && wanted !== undefined))) return;
    event.preventDefault();
    if (zoom) return move(0, zoom);
    place = Math.min(Math.max(wanted, 0), last);
    pointedAt = Date.now();
    const point = trend.points[place], { unit } = drawn(), result = trend.results.find((each) => each.id === point.id);
    readout.value = [shownTime(point.time), ...pointText(point, unit, state), ...(result ? resultText(result, unit) : [])].join(" · ");
    window.Plotly.Fx.hover(chart, { xval: wallOf(point.time) });
  }

  function update(given, givenGroup) {
    const isOther = !state || group !== givenGroup;
    [state, group] = [given, givenGroup];
    if (quantity.length !== state.quantities.length) fill(quantity, state.quantities.map((each) => new Option(each.name)));
    quantity.hidden = quantity.length < 2;
    if (isOther) [paced, readout.value] = [pacing(), ""];
    // Drawing anew would take away the values under a pointer that is in use.
    if (isOther || Date.now() - pointedAt > POINTING_MS) paced(state.revision, load);
  }

  return { panel, results, update, reload: load, close: () => chart.on && window.Plotly.purge(chart) };
}
