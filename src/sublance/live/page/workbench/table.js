// How one table was read: its layout, its clocks, its columns and their trends.

import { element, table as tableOf } from "../dom.js";
import { _, ngettext } from "../words.js";
import { cell, count, notesOf, shortTime } from "./parts.js";
import { Trend } from "./trend.js";

const KINDS = { number: _("numbers"), text: _("text"), time: _("times") };
const SEPARATORS = { "\t": _("tab"), " ": _("space") };

function duration(seconds) {
  const rounded = (size) => Number((seconds / size).toPrecision(3));
  if (seconds >= 2 * 86400) return _("{number} d", { number: rounded(86400) });
  if (seconds >= 2 * 3600) return _("{number} h", { number: rounded(3600) });
  return seconds >= 60 ? _("{number} min", { number: rounded(60) }) : _("{number} s", { number: rounded(1) });
}

function factsOf(table) {
  const facts = [
    [_("Encoding"), table.encoding],
    [_("Separator"), SEPARATORS[table.separator] ?? table.separator],
    [_("Decimal mark"), table.decimal],
    [_("Order of dates"), table.date_order],
    [_("Row of names"), table.header_row],
  ];
  const [clock] = table.clocks;
  if (clock) {
    const gap = clock.longest_gap;
    facts.push(
      [_("Usual step"), clock.step_seconds && duration(clock.step_seconds)],
      [_("Repeated times"), clock.repeats && count(clock.repeats)],
      [_("Gaps"), gap ? _("{count}; the longest is {length}, after {time}",
        { count: count(clock.gaps), length: duration(gap.seconds), time: shortTime(gap.after) }) : _("none found")]);
  }
  return element("dl.facts", facts.filter(([, value]) => value).map(([name, value]) =>
    element("div", element("dt", name), element("dd", String(value)))));
}

// A bar from the lowest to the highest of each stretch, and none where it has no values.
function sparkOf(stretches) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg"), path = svg.appendChild(make("path"));
  svg.setAttribute("viewBox", `0 -6 ${stretches.length} 112`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", stretches.map((ends, x) => (ends ? `M${x} ${104 - ends[0]}V${96 - ends[1]}h1V${104 - ends[0]}Z` : "")).join(""));
  return svg;
}

export function tablePanel(table, number) {
  const trend = new Trend(), buttons = new Map();
  const drawable = table.columns.filter((column) => column.spark?.length);
  const showTrend = (column) => {
    for (const [name, button] of buttons) button.setAttribute("aria-pressed", name === column.name);
    trend.show({ table: number, column: column.name, time: table.clocks[0]?.column ?? "" });
  };
  const pick = (column) => {
    showTrend(column);
    trend.element.scrollIntoView({ block: "nearest" });
  };
  for (const column of drawable) {
    const label = _("Show the trend of {name}", { name: column.name });
    buttons.set(column.name, element("button.spark", { "aria-label": label, onclick: () => pick(column) }, sparkOf(column.spark)));
  }
  const rows = table.columns.map((column) => [
    column.name, KINDS[column.kind], buttons.get(column.name), cell(column.min), cell(column.max),
    column.missing ? `${count(column.missing)} (${Math.ceil((100 * column.missing) / table.rows)} %)` : "",
  ]);
  const codes = table.columns.flatMap(({ name, codes }) => codes.map(({ code, count: times }) =>
    _("In {name}, {code} is taken to mean no value. Cells that have it: {count}.", { name, code, count: count(times) })));
  const size = [ngettext("{count} row", "{count} rows", table.rows), ngettext("{count} column", "{count} columns", table.columns.length)];
  const panel = element("section.panel.table",
    element("div.title", element("h2", table.name), element("span.faint", size.join(" · "))),
    factsOf(table), notesOf([...table.notes, ...codes]),
    drawable.length > 0 && [trend.element, element("p.faint.hint", _("Drag across the chart to zoom, and double-click to see all. Choose a trend below to draw it."))],
    tableOf([_("Column"), _("Holds"), _("Trend"), _("Lowest"), _("Highest"), _("Missing")], rows));
  // A heat's number only counts up, so its trend would show nothing.
  const moves = ({ spark }) => spark.some((ends, place) => ends && spark[place + 1]?.[0] < ends[0]);
  panel.showTrend = () => drawable.length && showTrend(drawable.find(moves) ?? drawable[0]);
  return panel;
}
