// Marks stops and bad periods on a chart. A mark only fills in --when or --exclude.

import { element, fill } from "../dom.js";
import { _ } from "../words.js";
import { setOption, setup } from "./state.js";
import { Trend } from "./trend.js";

const TOOLS = {
  zoom: [_("Zoom"), _("Drag across the chart to zoom, and double-click to see all. Shaded rows are neither learned nor scored.")],
  period: [_("Mark a bad period"), _("Drag across a period that should be neither learned nor scored.")],
  level: [_("Mark the stops"), _("Choose a tag that shows the stops, such as the blast, and click at the level that parts running from stopped.")],
};

const clausesOf = (condition) => (/\sor\s/i.test(condition) ? [`(${condition})`] : condition.split(/\s+and\s+/i)).filter(Boolean);

function levelIn(clause, column) {
  const found = clause.startsWith(column) && /^\s*[<>]=?\s*(-?[\d.]+)$/.exec(clause.slice(column.length));
  return found ? Number(found[1]) : null;
}

export class Marks {
  constructor(tables, changed) {
    this.tables = tables;
    this.trend = new Trend({
      onPeriod(first, last) {
        setOption("exclude", [...(setup.options.exclude ?? []), `${first}..${last}`]);
        changed(["exclude"]);
      },
      onLevel(column, sign, level) {
        const others = clausesOf(setup.options.when ?? "").filter((clause) => levelIn(clause, column) === null);
        setOption("when", [...others, `${column} ${sign} ${level}`].join(" and "));
        changed(["when"]);
      },
    });
    this.columns = element("select", { "aria-label": _("Column to draw"), onchange: () => this.draw() });
    this.tools = element("div.tools", { role: "group" });
    this.hint = element("p.faint.hint");
    this.element = element("div", { hidden: true }, element("div.buttons", this.columns, this.tools), this.hint, this.trend.element);
    fill(this.tools, Object.entries(TOOLS).map(([tool, [title]]) =>
      element("button", { type: "button", "data-tool": tool, onclick: () => this.use(tool) }, title)));
    this.use("zoom");
  }

  use(tool) {
    for (const button of this.tools.children) button.setAttribute("aria-pressed", button.dataset.tool === tool);
    this.hint.textContent = TOOLS[tool][1];
    this.trend.tool = tool;
    this.trend.draw();
  }

  // The target's own table can be marked, and so can any other that keeps the same clock.
  sourcesFor(check) {
    const zoneOf = (table) => String(table.clocks[0]?.utc_offsets_seconds);
    const own = this.tables.find((table) => table.name === check.table);
    return this.tables.flatMap((table, number) => {
      if (table !== own && !(own && check.time && table.clocks.length && zoneOf(table) === zoneOf(own))) return [];
      const has = (name) => (table.columns.some((column) => column.name === name) ? name : "");
      const along = table === own ? { time: has(check.time), key: has(check.key) } : { time: table.clocks[0].column };
      return table.columns.filter((column) => column.spark?.length).map((column) => ({ table: number, column: column.name, ...along }));
    });
  }

  update(check) {
    const chosen = this.trend.source?.column ?? setup.options.target;
    this.sources = this.sourcesFor(check);
    fill(this.columns, this.sources.map(({ column }, place) => new Option(column, place, false, column === chosen)));
    this.element.hidden = !this.sources.length;
    this.trend.shaded = check.stops;
    if (this.sources.length) this.draw();
  }

  draw() {
    const source = this.sources[this.columns.value], before = this.trend.source;
    const levels = clausesOf(setup.options.when ?? "").map((clause) => levelIn(clause, source.column));
    this.trend.level = levels.find((level) => level !== null) ?? null;
    this.trend.show(source, before?.time === source.time ? this.trend.ends : null);
  }
}
