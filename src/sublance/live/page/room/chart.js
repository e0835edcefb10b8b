// Draws a sensor's history: the estimate and its band, the limits, the results, and the statuses.

import { asText, colour, plot, TIME_AXIS } from "../plots.js";
import { _ } from "../words.js";
import { exact, range, unitOf, withUnit, writerFor } from "./numbers.js";
import { standingLabel, statusLabel } from "./statuses.js";
import { isoOf, wallOf } from "./times.js";
import { scaleOf, stretchesOf } from "./trend.js";

const HOVER = "%{text}<extra></extra>";
const SYMBOLS = { learned: "circle", suspect: "x", "not-learned": "circle-open" };

const place = (item) => item && isoOf(wallOf(item.time));

// Plotly breaks a line at a null.
const withBreaks = (runs) => runs.flatMap((run) => [...run, null]);

export function pointText(point, unit) {
  const write = writerFor(point.high - point.low);
  const estimate = point.estimate !== null && _("Estimate {estimate}, band {band}",
    { estimate: withUnit(write(point.estimate), unit), band: range(write(point.low), write(point.high)) });
  return [estimate, point.status !== "ok" && statusLabel(point.status), point.reason].filter(Boolean);
}

export function resultText(result, unit) {
  const measured = _("Sample {id}: {value}", { id: result.id, value: withUnit(exact(result.value), unit) });
  return result.standing === "learned" ? [measured] : [measured, standingLabel(result.standing)];
}

const hover = (lines) => lines.map(asText).join("<br>");

function estimateTraces(trend, unit) {
  const stretches = stretchesOf(trend.points), line = withBreaks(stretches);
  const lone = stretches.filter((stretch) => stretch.length === 1).flat();
  const outlines = stretches.map((stretch) => [
    ...stretch.map((point) => ({ time: point.time, value: point.high })),
    ...stretch.map((point) => ({ time: point.time, value: point.low })).reverse(),
  ]);
  const outline = withBreaks(outlines);
  return [
    { name: trend.seconds_a_point ? _("Widest 90 % band") : _("90 % band"), x: outline.map(place), y: outline.map((corner) => corner?.value ?? null),
      mode: "lines", fill: "toself", fillcolor: `${colour("line")}33`, line: { width: 0 }, hoverinfo: "skip" },
    { name: trend.seconds_a_point ? _("Mean estimate") : _("Estimate"), x: line.map(place), y: line.map((point) => point?.estimate ?? null),
      mode: "lines", line: { color: colour("line"), width: 2 }, hovertemplate: HOVER,
      text: line.map((point) => point && hover(pointText(point, unit))) },
    { x: lone.map(place), y: lone.map((point) => point.estimate), mode: "markers", marker: { color: colour("line"), size: 6 },
      showlegend: false, hoverinfo: "skip" },
  ];
}

// One that is off the scale is an arrow at the edge, with its value beside it.
function resultTraces(results, [low, high], unit, names) {
  const margin = (high - low) / 40;
  return Object.entries(SYMBOLS).map(([standing, symbol]) => {
    const own = results.filter((result) => result.standing === standing);
    const side = (result) => (result.value > high ? "up" : result.value < low ? "down" : null);
    return {
      name: names[standing], x: own.map(place), mode: "markers+text", showlegend: own.length > 0, cliponaxis: false,
      y: own.map((result) => ({ up: high - margin, down: low + margin })[side(result)] ?? result.value),
      marker: { color: colour({ learned: "ink", suspect: "warn" }[standing] ?? "faint"), size: standing !== "learned" ? 10 : own.length > 200 ? 3 : 7,
        symbol: own.map((result) => (side(result) ? `triangle-${side(result)}` : symbol)), line: { width: standing === "not-learned" ? 1.5 : 0 } },
      text: own.map((result) => (side(result) ? exact(result.value) : "")), textposition: "middle left",
      hovertext: own.map((result) => hover(resultText(result, unit))), hovertemplate: "%{hovertext}<extra></extra>",
    };
  });
}

// A strip under the chart, with a colour for each status but "ok".
function statusTraces(points, unit) {
  const palette = ["#ffc247", "#ff7468", "#c792ea", "#4fd6be", "#f78c6c", "#e6e08b", "#ff9cd2"];
  const statuses = [...new Set(points.map((point) => point.status))].filter((status) => status !== "ok");
  return statuses.map((status, number) => {
    const runs = [[]];
    for (const point of points) {
      if (point.status !== status || point.after_gap) runs.push([]);
      if (point.status === status) runs.at(-1).push(point);
    }
    const strip = withBreaks(runs.filter((run) => run.length));
    const color = status === "stopped" ? colour("edge") : palette[number % palette.length];
    return {
      name: asText(statusLabel(status)), x: strip.map(place), y: strip.map((point) => point && 0), yaxis: "y2", mode: "lines+markers",
      line: { color, width: 10 }, marker: { color, symbol: "line-ns-open", size: 7, line: { width: 4 } },
      // Where there is an estimate, its own text has the status.
      text: strip.map((point) => point && hover(pointText(point, unit))),
      hoverinfo: strip.map((point) => (point?.estimate === null ? "text" : "skip")),
    };
  });
}

function limitTrace(limits, ends) {
  const given = limits.filter((limit) => limit !== null);
  return {
    name: _("Limits: {limits}", { limits: given.map(exact).join(" … ") }), showlegend: given.length > 0, mode: "lines", hoverinfo: "skip",
    x: withBreaks(given.map(() => ends)), y: withBreaks(given.map((limit) => [limit, limit])),
    line: { color: colour("bad"), width: 1.5, dash: "dash" },
  };
}

export function drawChart(holder, trend, { name, unit, limits }, resultNames) {
  const scale = scaleOf(trend, limits) ?? [0, 1], ends = [trend.start, trend.end].map((time) => isoOf(wallOf(time)));
  const title = !unit || name.includes(unit) ? name : `${name}, ${unitOf(unit)}`;
  const traces = [
    ...estimateTraces(trend, unit), limitTrace(limits, ends),
    ...resultTraces(trend.results, scale, unit, resultNames), ...statusTraces(trend.points, unit),
  ];
  return plot(holder, traces, {
    font: { family: getComputedStyle(holder).fontFamily, size: parseFloat(getComputedStyle(holder).fontSize), color: colour("faint") },
    hovermode: "x unified",
    hoversubplots: "axis",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal", itemdoubleclick: false },
    xaxis: { ...TIME_AXIS, range: ends, anchor: "y2", tickangle: 0, nticks: Math.max(holder.clientWidth / 130, 3) | 0, spikecolor: colour("edge"), spikethickness: 1 },
    yaxis: { range: scale, fixedrange: true, domain: [0.06, 1], ticklabelstandoff: 8, title: { text: asText(title) } },
    yaxis2: { range: [-1, 1], fixedrange: true, domain: [0, 0.05], visible: false },
  }, { doubleClick: false });
}
