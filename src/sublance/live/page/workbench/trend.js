// The chart of one column, with its gaps. Zooming in fetches finer points.

import { element } from "../dom.js";
import { asText, colour, plot, TIME_AXIS } from "../plots.js";
import { _ } from "../words.js";
import { askPatiently, setup } from "./state.js";

const MOST_DOTS = 400;

export class Trend {
  // `onPeriod` gets the first and last row of a marked period, and `onLevel` a marked height.
  constructor({ onPeriod, onLevel } = {}) {
    Object.assign(this, { onPeriod, onLevel, tool: "zoom", shaded: [], level: null, requests: 0 });
    this.chart = element("div.chart");
    this.fault = element("p.fault", { role: "alert" });
    this.caption = element("p.caption");
    this.element = element("div", this.caption, this.chart, this.fault);
    this.chart.addEventListener("click", (event) => this.pickLevel(event));
  }

  // `source` has the table's number, the column, and the columns of times and of keys, if any.
  async show(source, ends = null) {
    const request = ++this.requests;
    try {
      const points = await askPatiently("workbench/trend", { body: { setup, ...source, ends } });
      if (request !== this.requests) return;
      Object.assign(this, { source, ends, points });
      this.fault.textContent = "";
      await this.draw();
    } catch (error) {
      this.fault.textContent = error.message;
    }
  }

  async draw() {
    if (!this.points || !this.chart.isConnected) return;
    const { points, source } = this, gaps = new Set(points.after_gaps), x = [], y = [];
    for (const place of points.x.keys()) {
      if (gaps.has(place)) x.push(points.x[place]), y.push(null);
      x.push(points.x[place]), y.push(points.y[place]);
    }
    // A value that stands alone between two gaps has no line, so it needs a dot.
    const isAlone = (place) => (y[place - 1] ?? null) === null && (y[place + 1] ?? null) === null;
    const size = y.map((value, place) => (y.length <= MOST_DOTS || isAlone(place) ? 5 : 0));
    const trace = {
      x, y, mode: "lines+markers", name: asText(source.column), hovertemplate: "%{x}<br><b>%{y:.6~r}</b><extra></extra>",
      line: { color: colour("line"), width: 1.3 }, marker: { size, opacity: 1, line: { width: 0 } },
    };
    const along = source.time ? { ...TIME_AXIS, title: { text: asText(source.time) } } : { title: { text: _("Row number") } };
    const layout = {
      xaxis: { ...along, ...(this.ends ? { range: [...this.ends] } : { autorange: true }) },
      yaxis: { fixedrange: true },
      shapes: this.shapes(),
      selections: [],
      selectdirection: "h",
    };
    if (this.tool !== "zoom") layout.dragmode = this.tool === "period" ? "select" : false;
    this.caption.textContent = source.column;
    this.chart.dataset.tool = this.tool;
    await plot(this.chart, [trace], layout);
    this.listen();
    this.chart.dataset.drawn = source.column;
  }

  shapes() {
    const { x } = this.points, tone = colour("warn");
    const isInView = ([first, last]) => this.place(last) >= this.place(x[0]) && this.place(first) <= this.place(x.at(-1));
    const shapes = x.length === 0 ? [] : this.shaded.filter(isInView).map(([x0, x1]) =>
      ({ type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, fillcolor: tone, opacity: 0.2, line: { color: tone, width: 1.5 } }));
    if (this.level !== null) {
      shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: this.level, y1: this.level, line: { color: tone, dash: "dash" } });
    }
    return shapes;
  }

  // A time of the plant's clock is compared as if it were UTC, whatever the browser's zone.
  place(x) {
    if (typeof x === "number") return x;
    const [day, time = "00:00"] = x.split(/[T ]/);
    return Date.parse(`${day}T${time.length === 2 ? `${time}:00` : time}Z`);
  }

  listen() {
    if (this.isListening) return;
    this.isListening = true;
    this.chart.on("plotly_relayout", (moved) => {
      if (moved["xaxis.autorange"] || moved["xaxis.range"]) this.show(this.source);
      else if ("xaxis.range[0]" in moved) {
        const asEnd = (end) => (typeof end === "number" ? end : new Date(this.place(end)).toISOString().slice(0, -1));
        this.show(this.source, [moved["xaxis.range[0]"], moved["xaxis.range[1]"]].map(asEnd));
      }
    });
    this.chart.on("plotly_selected", (selected) => {
      if (!selected?.range) return;
      const [first, last] = selected.range.x.map((end) => this.place(end)).sort((a, b) => a - b);
      const { x, labels } = this.points;
      const inside = labels.filter((label, place) => this.place(x[place]) >= first && this.place(x[place]) <= last);
      if (inside.length) this.onPeriod(inside[0], inside.at(-1));
      this.draw();
    });
  }

  pickLevel(event) {
    const area = this.chart.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (this.tool !== "level" || !area || event.clientY < area.top || event.clientY > area.bottom) return;
    const [lowest, highest] = this.chart.layout.yaxis.range;
    const level = highest - ((event.clientY - area.top) / area.height) * (highest - lowest);
    const digits = 2 - Math.floor(Math.log10(highest - lowest));
    const rounded = Number((Math.round(level * 10 ** digits) / 10 ** digits).toFixed(Math.max(digits, 0)));
    const above = this.points.y.filter((value) => value > rounded).length;
    // The plant is taken to run on the side where most of the values are.
    this.onLevel(this.source.column, 2 * above >= this.points.y.length ? ">" : "<", rounded);
  }
}
