// A card's small chart. It is plain SVG, since a wall screen may have dozens.

import { element } from "../dom.js";
import { _ } from "../words.js";
import { withUnit, writerFor } from "./numbers.js";
import { shownTime, wallOf } from "./times.js";
import { scaleOf, stretchesOf } from "./trend.js";

function svg(tag, attributes, children = []) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function sparkline(trend, quantity, isNamed) {
  const scale = scaleOf(trend, quantity.limits);
  if (!scale) return [];
  const [low, high] = scale, [start, end] = [trend.start, trend.end].map(wallOf);
  const x = (time) => ((100 * (wallOf(time) - start)) / (end - start)).toFixed(2);
  const y = (value) => ((100 * (high - value)) / (high - low)).toFixed(2);
  const along = (stretch, key) => stretch.map((point) => `${x(point.time)},${y(point[key])}`);
  const isOnScale = (value) => value !== null && value >= low && value <= high;

  const parts = quantity.limits.filter(isOnScale).map((limit) => svg("path", { class: "limit", d: `M0,${y(limit)}H100` }));
  for (const stretch of stretchesOf(trend.points)) {
    const outline = [...along(stretch, "high"), ...along(stretch, "low").reverse()];
    parts.push(svg("path", { class: "area", d: `M${outline.join(" ")}Z` }));
    parts.push(svg("path", { class: "line", d: `M${along(stretch, "estimate").join(" ")}h0` }));
  }
  // A gauge reads with every row, and so many dots would hide the line.
  const dotted = trend.results_thinned ? trend.results.filter((each) => each.standing === "suspect") : trend.results;
  for (const result of dotted.filter((each) => isOnScale(each.value))) {
    parts.push(svg("path", { class: `dot ${result.standing}`, d: `M${x(result.time)},${y(result.value)}h0` }));
  }
  // A result that is off the scale is an arrow at the edge, never a dot at a false height.
  const arrows = trend.results.filter((each) => !isOnScale(each.value)).map((result) => {
    const arrow = element(`span.arrow.${result.standing}`, result.value > high ? "▲" : "▼");
    Object.assign(arrow.style, { left: `${x(result.time)}%`, [result.value > high ? "top" : "bottom"]: 0 });
    return arrow;
  });

  const write = writerFor(high - low), label = _("The estimates with their band, and the lab's results");
  const moment = (time) => (end - start < 86_400_000 ? shownTime(time).slice(11, 16) : shownTime(time).slice(0, 16));
  return [
    element("div.scale", element("span", write(high)), element("span", write(low))),
    element("div.plot", svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, parts), arrows),
    element("div.times",
      element("span", moment(trend.start)),
      isNamed && element("span", withUnit(`${quantity.name},`, quantity.unit)),
      element("span", moment(trend.end)),
    ),
  ];
}
