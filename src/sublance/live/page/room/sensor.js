// One sensor's own view. For a line of pots it has a tile for each, and the rest is of one of them.

import { element, fill } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { adviceAddress, inService } from "./addresses.js";
import { figures, subject } from "./figures.js";
import { showTiles, worstFirst } from "./groups.js";
import { historyPanels } from "./history.js";
import { openLabForm } from "./lab.js";
import { withUnit, writerFor } from "./numbers.js";
import { areOutputsWide, facts, outputsLine, outputsPanel } from "./outputs.js";
import { blanked, statusChip, troubles } from "./statuses.js";
import { age, shownTime } from "./times.js";
import { pacing } from "./trend.js";
import { whyPanel } from "./why.js";

// The row at the top of any screen but the overview. Its `h1` takes the focus.
export function heading(title, back, ...rest) {
  return element("header.heading", element("a.back", { href: back.href }, `‹ ${back.text}`), element("h1", { tabIndex: -1 }, title), rest);
}

function accuracyPanel(state, recent) {
  const write = (error) => withUnit(writerFor(recent.rmse)(error), state.unit);
  // A mill's presets are meant to differ from those that the crews used.
  const isScored = recent.n > 0 && state.plant !== "levelling";
  return [element("h2", _("How it is doing")), facts([
    isScored && state.quantities.length > 1 && [_("These errors are of"), state.quantities[0].name],
    isScored && [_("Error (RMSE) on the last {number} results", { number: recent.n }), write(recent.rmse)],
    isScored && [_("The same for repeating the last result"), write(recent.baseline_rmse)],
    isScored && [_("Results inside the band"), `${Math.round(100 * recent.coverage)}\u00a0%`],
    isScored && [_("Results held as suspect"), recent.held],
    [_("Results not learned, in all"), state.results_not_learned],
    [_("Readings, in all"), state.readings],
    [_("Version of the sensor"), state.version],
    ...Object.entries(state.links).map(([link, fault]) => [_("Link {link}", { link }), fault ? _("Fault") : _("Works")]),
  ])];
}

export function sensorScreen(name, namedGroup) {
  // With no group in the address, the worst one is shown.
  let whole, state, groups = [], group = namedGroup, why = { moves: [] }, pacedWhy = pacing();
  const history = historyPanels(name), chip = element("span");
  const advice = element("a.button", { href: adviceAddress(name), hidden: true }, _("Alloy advice"));
  const lab = element("button.primary", { hidden: true, onclick: () => openLabForm(whole, namedGroup) }, _("Lab result"));
  const top = heading(name, { href: "#", text: _("All sensors") }, chip, element("div.buttons", advice, lab));
  const tiles = element("div.tiles"), groupsTitle = element("h2"), groupsDrift = element("p.reason");
  const part = {
    groups: element("section.panel.groups", { hidden: true }, groupsTitle, groupsDrift, tiles),
    now: element("section.panel.now"), outputs: element("section.panel.outputs"), wideOutputs: element("section.panel.outputs"),
    why: element("section.panel.why"), accuracy: element("section.panel.accuracy"),
  };
  const screen = element("div.sensor", top, part.groups, element("div.columns",
    element("div.side", part.now, part.outputs, part.why, part.accuracy),
    element("div.wide", history.panel, part.wideOutputs, history.results),
  ));

  // A panel is replaced only if it has changed, so that text in it can be selected.
  function put(panel, content) {
    const draft = element("div", content);
    if (draft.innerHTML !== panel.innerHTML) fill(panel, [...draft.childNodes]);
  }

  function show() {
    const own = groups.find((each) => each.group === group);
    const shown = own ? { ...state, recent: own.recent, flag: own.flag ?? state.flag, attention: own.flag ? own.attention : state.attention } : state;
    top.className = `heading ${whole.attention}`;
    put(chip, statusChip(whole));
    advice.hidden = whole.plant !== "alloy";
    lab.hidden = !whole.lab_value;

    part.groups.hidden = !groups.length;
    groupsTitle.textContent = `${whole.group_column} (${groups.length})`;
    groupsDrift.textContent = whole.recent.drift ? _("Drift alarm: {reason}", { reason: whole.recent.drift }) : "";
    showTiles(tiles, whole, groups, group);

    part.now.className = `panel now ${shown.attention}`;
    const reading = shown.latest && _("Reading of {time}", { time: shownTime(shown.latest.time) });
    put(part.now, [
      element("h2", subject(shown)), figures(shown), own && element("p", statusChip(shown)),
      areOutputsWide(shown) && element("p", outputsLine(shown)),
      troubles(shown).map((trouble) => element("p.reason", trouble)),
      element("p.faint.parts", element("span", reading), element("span", age(shown.age_seconds))),
    ]);
    put(areOutputsWide(shown) ? part.wideOutputs : part.outputs, outputsPanel(shown));
    put(part.why, whyPanel(why, shown));
    put(part.accuracy, accuracyPanel(shown, shown.recent));
  }

  async function refresh() {
    const found = await ask(inService(name));
    const foundGroups = found.side_by_side ? await ask(inService(name, "/groups")) : [];
    const asked = (group ??= worstFirst(foundGroups)[0]?.group);
    const own = asked ? await ask(inService(name), { query: { group: asked } }) : found;
    if (asked !== group) return [found];
    [whole, state, groups] = [found, own, foundGroups];
    history.update(whole, group);
    show();
    await pacedWhy(whole.revision, async () => {
      const moved = await ask(inService(name, "/why"), { query: { group } });
      if (asked === group) why = moved;
    });
    put(part.why, whyPanel(why, state));
    return [whole];
  }

  function blank() {
    if (!whole) return;
    [whole, state, groups] = [blanked(whole), blanked(state), groups.map(blanked)];
    show();
  }

  function showGroup(named) {
    [group, namedGroup, why, pacedWhy] = [named, named, { moves: [] }, pacing()];
  }

  function enter() {
    scrollTo(0, 0);
    top.querySelector("h1").focus();
    addEventListener("result-saved", history.reload);
  }

  function leave() {
    removeEventListener("result-saved", history.reload);
    history.close();
  }

  return { element: screen, sensorName: name, refresh, blank, showGroup, enter, leave };
}
