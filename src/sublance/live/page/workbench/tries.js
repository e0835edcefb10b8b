// The third step: all the tries side by side, and one of them in full.

import { element, fill, table } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { faultOf, panel, shortTime } from "./parts.js";
import { PLANTS } from "./setup.js";
import { STATUSES, tryView } from "./try.js";

const BUSY_MS = 500, IDLE_MS = 3000;

// Each thing that a try was told, as a short text under its name.
function settingsOf({ setup }) {
  const written = (value) => (typeof value === "string" ? value : value?.column ?? Object.values(value).map(written).join(", "));
  const named = Object.entries({ ...setup.columns, ...setup.options }).map(([name, value]) =>
    [name, `${name}: ${typeof value === "boolean" ? value : written(value)}`]);
  return new Map([["files", setup.files.join(", ")], ...named]);
}

// What sets a try apart from the others of its sensor.
function differences(one, tries) {
  const others = tries.filter((other) => other !== one && other.name === one.name).map(settingsOf);
  const own = [...settingsOf(one)].filter(([name, text]) =>
    (others.length ? others.some((settings) => settings.get(name) !== text) : name === "files"));
  return element("span.chips", own.map(([, text]) => element("span.tag", text)));
}

function rowOf(one, tries, chosen) {
  const figure = (place) => {
    const card = one.outcome?.cards?.[place];
    return card ? element("span.figure", element("b", card[0]), " ", element("span.faint", card[1])) : "";
  };
  const verdict = one.status === "done"
    ? element(`span.verdict.${one.outcome.verdict}`, one.outcome.advice)
    : element(`span.verdict.${one.status}`, STATUSES[one.status]);
  return [
    element("a", { href: `#tries/${one.number}`, "aria-current": one === chosen ? "true" : "false" }, _("Try {number}", { number: one.number })),
    [one.name, one.live && element("span.live", _("live")),
      element("div.faint.small", `${PLANTS[one.setup.plant][0]} · `, element("time", shortTime(one.started).slice(0, 16)))],
    differences(one, tries), verdict, figure(0), figure(1),
  ];
}

export async function triesStep(view, asked) {
  const overview = element("div"), detail = element("div"), fault = element("div");
  let listed = "", shown = { key: "" };

  async function refresh() {
    const tries = await ask("workbench/tries");
    const chosen = tries.find((one) => String(one.number) === asked) ?? tries[0];
    fill(fault);
    if (!chosen) {
      fill(detail);
      fill(overview, element("div.panel.welcome", element("p", _("Nothing has been fitted yet.")),
        element("a.button.primary", { href: "#setup" }, _("Set a sensor up"))));
      return false;
    }
    // Only what has changed is drawn again, so that the focus and the report stay as they are.
    const list = JSON.stringify(tries.map((one) => [one.number, one.status, one.live]));
    if (list !== listed) {
      listed = list;
      const headings = [_("Try"), _("Sensor"), _("What differs"), _("Verdict"), _("In the test"), _("To compare with")];
      fill(overview, panel(_("All tries"), table(headings, tries.map((one) => rowOf(one, tries, chosen)))));
    }
    const key = `${chosen.number} ${chosen.started} ${chosen.status}`;
    if (key !== shown.key) {
      shown = { key, ...tryView(chosen, refresh) };
      fill(detail, shown.element);
    }
    shown.update(chosen);
    return tries.some((one) => ["waiting", "fitting"].includes(one.status));
  }

  async function keepUp() {
    let isBusy = false;
    try {
      isBusy = await refresh();
    } catch (error) {
      fill(fault, element("div.panel", faultOf(error)));
    }
    setTimeout(() => view.isConnected && keepUp(), isBusy ? BUSY_MS : IDLE_MS);
  }

  fill(view, fault, overview, detail);
  await keepUp();
}
