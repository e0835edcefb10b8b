// Draws a sensor's history: the estimate and its band, the limits, the results, and the statuses.

import { element, fill } from "../dom.js";
import { asText, colour, plot, TIME_AXIS } from "../plots.js";
import { _ } from "../words.js";
import { PLANT_TARGETS } from "./figures.js";
import { exact, range, unitOf, withUnit, writerFor } from "./numbers.js";
import { standingLabel, statusLabel } from "./statuses.js";
import { isoOf, wallOf } from "./times.js";
import { scaleOf, stretchesOf } from "./trend.js";

const HOVER = "%{text}<extra></extra>";
const SYMBOLS = { learned: "circle", suspect: "x", "not-learned": "circle-open" };

const STATUS_COLOURS = {
  stopped: "#6b7887", gap: "#4fd6be", "no-lab": "#b4a7ff", "stale-lab": "#c792ea", "suspect-lab": "#ff9cd2",
  "out-of-range": "#ffc247", limited: "#e6e08b", "missing-input": "#f78c4c", "frozen-input": "#9be7ff", "suspect-input": "#b6d957",
};
// More results than this are drawn small, and behind the estimate.
const DENSE = 100;

const place = (item) => item && isoOf(wallOf(item.time));

// Plotly breaks a line at a null.
const withBreaks = (runs) => runs.flatMap((run) => [...run, null]);

export function pointText(point, unit, state) {
  const write = writerFor(point.high - point.low);
  const estimate = point.estimate !== null && _("Estimate {estimate}, band {band}",
    { estimate: withUnit(write(point.estimate), unit), band: range(write(point.low), write(point.high)) });
  return [estimate, point.status !== "ok" && statusLabel(point.status, state), point.reason].filter(Boolean);
}

export function resultText(result, unit) {
  const measured = _("Sample {id}: {value}", { id: result.id, value: withUnit(exact(result.value), unit) });
  return result.standing === "learned" ? [measured] : [measured, standingLabel(result.standing)];
}

const hover = (lines) => lines.map(asText).join("<br>");

function resultNames(state) {
  const suspect = _("Suspect result");
  if (state.plant === "levelling") return { learned: _("Preset used, coil ran well"), suspect, "not-learned": _("Preset used, not imitated") };
  return { learned: state.lab_value ? _("Lab result") : _("Gauge reading"), suspect, "not-learned": _("Result not learned") };
}

// A trace with a `meta` stands in the legend, with that sign and colour.
function bandTrace(trend) {
  const outlines = stretchesOf(trend.points).map((stretch) => [
    ...stretch.map((point) => ({ time: point.time, value: point.high })),
    ...stretch.map((point) => ({ time: point.time, value: point.low })).reverse(),
  ]);
  const outline = withBreaks(outlines);
  return {
    name: trend.seconds_a_point ? _("Widest 90 % band") : _("90 % band"), meta: ["block", `${colour("line")}55`],
    x: outline.map(place), y: outline.map((corner) => corner?.value ?? null),
    mode: "lines", fill: "toself", fillcolor: `${colour("line")}33`, line: { width: 0 }, hoverinfo: "skip",
  };
}

function estimateTraces(trend, textOf, [low]) {
  const stretches = stretchesOf(trend.points), line = withBreaks(stretches), color = colour("line");
  const lone = stretches.filter((stretch) => stretch.length === 1).flat();
  const blank = trend.points.filter((point) => point.estimate === null);
  return [
    {
      name: trend.seconds_a_point ? _("Mean estimate") : _("Estimate"), meta: ["line", color],
      x: line.map(place), y: line.map((point) => point?.estimate ?? null), text: line.map((point) => point && textOf(point)),
      mode: "lines", line: { color, width: 2 }, hovertemplate: HOVER,
    },
    { x: lone.map(place), y: lone.map((point) => point.estimate), mode: "markers", marker: { color, size: 6 }, hoverinfo: "skip" },
    // Where there is no estimate, the pointer still finds the reason.
    { x: blank.map(place), y: blank.map(() => low), text: blank.map(textOf), mode: "markers", marker: { opacity: 0 }, hovertemplate: HOVER },
  ];
}

// One that is off the scale is an arrow at the edge, with its value beside it.
function resultTrace(results, standing, [low, high], unit, state) {
  const own = results.filter((result) => result.standing === standing), margin = (high - low) / 40;
  const sides = own.map(({ value }) => (value > high && "up") || (value < low && "down"));
  const color = colour({ learned: "ink", suspect: "warn", "not-learned": "faint" }[standing]);
  const size = { suspect: 11, "not-learned": 8 }[standing] ?? 7;
  return {
    name: resultNames(state)[standing], meta: [standing, color],
    x: own.map(place), y: own.map((result, number) => ({ up: high - margin, down: low + margin })[sides[number]] ?? result.value),
    mode: "markers+text", cliponaxis: false,
    marker: { color, size: own.length > DENSE ? size / 2 : size, symbol: sides.map((side) => (side ? `triangle-${side}` : SYMBOLS[standing])) },
    text: own.map((result, number) => (sides[number] ? exact(result.value) : "")), textposition: "middle left",
    hovertext: own.map((result) => hover(resultText(result, unit))), hovertemplate: "%{hovertext}<extra></extra>",
  };
}

// A strip under the chart shows where the status was this one.
function statusTrace(points, status, state) {
  const runs = [[]];
  for (const point of points) {
    if (point.status !== status || point.after_gap) runs.push([]);
    if (point.status === status) runs.at(-1).push(point);
  }
  const strip = withBreaks(runs.filter((run) => run.length)), color = STATUS_COLOURS[status] ?? colour("bad");
  return {
    name: statusLabel(status, state), meta: ["block", color], x: strip.map(place), y: strip.map((point) => point && 0), yaxis: "y2",
    mode: "lines+markers", line: { color, width: 10 }, marker: { color, symbol: "line-ns-open", size: 7, line: { width: 4 } }, hoverinfo: "skip",
  };
}

function limitTrace(limits, ends) {
  const given = limits.filter((limit) => limit !== null), color = colour("bad");
  return {
    name: _("Limits: {limits}", { limits: given.map(exact).join(" … ") }), meta: ["dashes", color],
    x: withBreaks(given.map(() => ends)), y: withBreaks(given.map((limit) => [limit, limit])),
    mode: "lines", line: { color, width: 1.5, dash: "dash" }, hoverinfo: "skip",
  };
}

// Plotly's own legend would take half of a phone's chart.
function legendOf(traces) {
  return traces.filter((trace) => trace.meta && trace.x.length).map(({ name, meta: [sign, color] }) => {
    const key = element(`i.${sign}`);
    key.style.color = color;
    return element("span", key, name);
  });
}

export function drawChart(holder, legend, trend, { name, unit, limits }, state) {
  const scale = scaleOf(trend, limits) ?? [0, 1], ends = [trend.start, trend.end].map((time) => isoOf(wallOf(time)));
  const label = state.plant === "thickness" ? PLANT_TARGETS.thickness : name;
  const title = !unit || label.includes(`(${unit})`) ? label : `${label}, ${unitOf(unit)}`;
  const estimates = estimateTraces(trend, (point) => hover(pointText(point, unit, state)), scale);
  const [learned, ...declined] = Object.keys(SYMBOLS).map((standing) => resultTrace(trend.results, standing, scale, unit, state));
  const statuses = [...new Set(trend.points.map((point) => point.status))].filter((status) => status !== "ok");
  const traces = [
    bandTrace(trend), ...(learned.x.length > DENSE ? [learned, ...estimates] : [...estimates, learned]), ...declined,
    limitTrace(limits, ends), ...statuses.map((status) => statusTrace(trend.points, status, state)),
  ];
  fill(legend, legendOf(traces));
  const { fontFamily: family, fontSize } = getComputedStyle(holder);
  return plot(holder, traces, {
    font: { family, size: parseFloat(fontSize), color: colour("faint") },
    plot_bgcolor: colour("card"),
    hovermode: "x unified",
    showlegend: false,
    xaxis: { ...TIME_AXIS, range: ends, anchor: "y2", tickangle: 0, nticks: Math.max(Math.floor(holder.clientWidth / 130), 3),
      spikecolor: colour("edge"), spikethickness: 1, spikedash: "solid" },
    yaxis: { range: scale, fixedrange: true, domain: [0.06, 1], ticklabelstandoff: 8, title: { text: asText(title) } },
    yaxis2: { range: [-1, 1], fixedrange: true, domain: [0, 0.05], visible: false },
  }, { doubleClick: false });
}
