// One sensor in the overview. What it has room for is up to the style sheet.

import { element, fill } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { adviceAddress, inService, sensorAddress } from "./addresses.js";
import { figures, spreadFigure, subject } from "./figures.js";
import { showTiles, worstFirst } from "./groups.js";
import { openLabForm } from "./lab.js";
import { withUnit, writerFor } from "./numbers.js";
import { outputsLine } from "./outputs.js";
import { sparkline } from "./sparkline.js";
import { blanked, statusChip, troubles } from "./statuses.js";
import { age } from "./times.js";
import { pacing } from "./trend.js";

const MOST_TILES = 8, SPARKLINE_POINTS = 150;

function errorLine({ recent, unit, plant, quantities }) {
  // A mill's presets are meant to differ from those that the crews used.
  if (!recent.n || plant === "levelling") return "";
  const error = withUnit(writerFor(recent.rmse)(recent.rmse), unit);
  if (quantities.length === 1) return _("Recent error {error}", { error });
  return _("Recent error of {name} {error}", { name: quantities[0].name, error });
}

export function cardFor(name) {
  let state, groups = [], shownMark;
  const paced = pacing();
  const part = {
    chip: element("span"), subject: element("span.subject"), age: element("span.age"), figures: element("div"),
    outputs: element("p.outputs"), reason: element("p.reason"), error: element("span.error"),
    chart: element("div.sparkline"), tiles: element("div.tiles"),
    advice: element("a.button", { href: adviceAddress(name) }, _("Alloy advice")),
    lab: element("button", { onclick: () => openLabForm(state) }, _("Lab result")),
  };
  const card = element("section.card", { "data-name": name }, element("div.face",
    element("header", element("h2", element("a", { href: sensorAddress(name), title: name }, name)), part.chip),
    element("p.what", part.subject, part.age),
    part.figures, part.outputs, part.reason,
    element("div.rest", part.chart, part.tiles),
    element("footer", part.error, part.advice, part.lab),
  ));

  function showGroups() {
    fill(part.figures, spreadFigure(state, groups));
    showTiles(part.tiles, state, groups.length > MOST_TILES ? worstFirst(groups).slice(0, MOST_TILES) : groups);
  }

  function show(given) {
    state = given;
    if (part.age.textContent !== age(state.age_seconds)) part.age.textContent = age(state.age_seconds);
    const faults = troubles(state), mark = [state.revision, state.status, state.flag, state.attention, ...faults].join();
    if (mark === shownMark) return;
    shownMark = mark;
    card.className = `card ${state.attention}`;
    fill(part.chip, statusChip(state));
    part.subject.textContent = subject(state, !state.side_by_side);
    part.outputs.textContent = outputsLine(state);
    part.reason.textContent = part.reason.title = faults.join("; ");
    part.error.textContent = errorLine(state);
    part.advice.hidden = state.plant !== "alloy";
    part.lab.hidden = !state.lab_value;
    if (state.side_by_side) showGroups();
    else fill(part.figures, figures(state));
  }

  // What takes a request of its own is fetched only for a card that is in view.
  async function showDetail(hasChart) {
    if (state.side_by_side) {
      groups = await ask(inService(name, "/groups"));
      showGroups();
    } else if (hasChart) {
      await paced(state.revision, async () => {
        const trend = await ask(inService(name, "/trend"), { query: { points: SPARKLINE_POINTS } });
        fill(part.chart, sparkline(trend, state.quantities[0], state.quantities.length > 1));
      });
    }
  }

  function blank() {
    groups = groups.map(blanked);
    show(blanked(state));
  }

  return { element: card, show, showDetail, blank };
}
