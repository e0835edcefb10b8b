// A tile for each pot, or whatever else the groups of a sensor are.

import { element } from "../dom.js";
import { sensorAddress } from "./addresses.js";
import { arrange } from "./arrange.js";
import { withUnit, writerFor } from "./numbers.js";
import { statusLabel } from "./statuses.js";
import { age } from "./times.js";

const RANKS = ["alarm", "warning", "none"];

export const worstFirst = (groups) => groups.toSorted((a, b) => RANKS.indexOf(a.attention) - RANKS.indexOf(b.attention));

// Tiles are kept and changed in place, so that one keeps the focus and a click is never lost.
export function showTiles(holder, state, groups, chosen) {
  const tiles = new Map([...holder.children].map((tile) => [tile.dataset.group, tile]));
  const wanted = groups.map((group) => {
    const tile = tiles.get(group.group) ?? element("a", { href: sensorAddress(state.name, group.group), "data-group": group.group },
      element("span.name"), element("b"), element("span.note"));
    const status = group.flag ?? group.status;
    const texts = [group.group, withUnit(writerFor(group.high - group.low)(group.estimate), state.unit),
      status === "ok" ? age(group.age_seconds) : statusLabel(status)];
    for (const [place, text] of texts.entries()) {
      if (tile.children[place].textContent !== text) tile.children[place].textContent = text;
    }
    tile.className = `tile ${group.attention}`;
    tile.title = [`${state.group_column} ${group.group}`, group.reason, group.recent.drift].filter(Boolean).join("\n");
    tile.setAttribute("aria-current", group.group === chosen);
    return tile;
  });
  arrange(holder, wanted);
}
