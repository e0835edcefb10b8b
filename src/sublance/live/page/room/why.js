// What has moved the estimate since the last sample, as a bar for each driver.

import { element } from "../dom.js";
import { _ } from "../words.js";
import { signed, withUnit, writerFor } from "./numbers.js";
import { shownTime } from "./times.js";

const MOST_DRIVERS = 6;

function driverName(move) {
  return move.driver === "lab results" && move.then === null ? _("Lab results") : move.driver;
}

function tagValues({ then, now }) {
  if (then === null || now === null) return "";
  const write = writerFor(Math.max(Math.abs(now - then), Math.abs(now) / 1000));
  return `${write(then)} → ${write(now)}`;
}

export function whyPanel(why, state) {
  if (!why.moves.length || state.estimate === null) return [];
  const write = writerFor((state.high - state.low) / 2), rest = why.moves.slice(MOST_DRIVERS);
  const moves = why.moves.slice(0, MOST_DRIVERS).map((move) => ({ ...move, driver: driverName(move) }));
  if (rest.length) moves.push({ driver: _("All others"), change: rest.reduce((sum, move) => sum + move.change, 0), then: null });
  const largest = Math.max(...moves.map((move) => Math.abs(move.change))) || 1;

  const rows = moves.map((move) => {
    const bar = element("i"), share = (50 * Math.abs(move.change)) / largest;
    Object.assign(bar.style, { width: `${share}%`, marginLeft: `${move.change < 0 ? 50 - share : 50}%` });
    return element("li",
      element("span", move.driver, element("small.faint", tagValues(move))),
      element("span.bar-of-move", bar), element("b", signed(move.change, write)));
  });
  const change = withUnit(signed(why.change, write), state.unit);
  const since = why.sample_time
    ? _("{change} since the sample of {time}", { change, time: shownTime(why.sample_time).replace(" ", "\u00a0") })
    : _("{change} since the last sample", { change });
  // A shop's estimate is that of its first element.
  const title = _("What moved the estimate") + (state.quantities.length > 1 ? ` (${state.quantities[0].name})` : "");
  return [element("h2", title), element("p.faint", since), element("ul.moves", rows)];
}
