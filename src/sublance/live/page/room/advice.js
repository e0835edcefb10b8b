// The melter's form: a heat's weight and end point in, and the cheapest additions out.

import { element, fill, oneAtATime } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { inService, sensorAddress } from "./addresses.js";
import { blamed, typedNumber } from "./numbers.js";
import { recipePanels } from "./recipe.js";
import { heading } from "./sensor.js";

// The search for a recipe ends within ten seconds, and the first one also loads the solver.
const PATIENCE_MS = 60_000;
const HEAVIEST_HEAT_T = 1000;

const numberField = (name, label) => element("input", { name, inputMode: "decimal", autocomplete: "off", "aria-label": label ?? name });

// The numbers of those fields that are filled in, by their keys.
async function typedIn(fields) {
  const found = {};
  for (const [key, field] of fields) {
    const number = await typedNumber(field);
    if (number !== null) found[key] = number;
  }
  return found;
}

function heatForm(shop, onRequest, onChange) {
  const grades = Object.keys(shop.grades);
  const grade = element("select", { name: "grade", onchange: showWindow }, grades.map((name) => new Option(name)), new Option(_("Another grade"), ""));
  const weightLabel = shop.weight === "tapped" ? _("Steel tapped, t") : _("Steel with its additions, t");
  const weight = numberField("weight", weightLabel);
  const initial = new Map(shop.initial.map((symbol) => [symbol, numberField(`initial-${symbol}`, symbol)]));
  const planned = new Map(shop.alloys.map((alloy) => [alloy, numberField(`planned-${alloy}`, alloy)]));
  const limited = [...new Set([...shop.elements, ...Object.values(shop.grades).flatMap(Object.keys)])];
  const lowest = new Map(limited.map((name) => [name, numberField(`lowest-${name}`, _("Lowest {element}", { element: name }))]));
  const highest = new Map(limited.map((name) => [name, numberField(`highest-${name}`, _("Highest {element}", { element: name }))]));
  const labelled = (fields) => [...fields].map(([name, field]) => element("label", name, field));
  const limits = element("details", element("summary", _("The grade's window, %")), element("div.window",
    element("span"), element("span.faint", _("Lowest")), element("span.faint", _("Highest")),
    limited.map((name) => [element("span", name), lowest.get(name), highest.get(name)])));
  const fault = element("p.fault", { role: "alert" }), submit = element("button.primary", _("Work out the additions"));

  function showWindow() {
    const own = shop.grades[grade.value] ?? {};
    for (const name of limited) [lowest.get(name).value, highest.get(name).value] = (own[name] ?? [null, null]).map((end) => end ?? "");
    if (!Object.keys(own).length) limits.open = true;
  }

  async function request() {
    const tonnes = await typedNumber(weight);
    if (!(tonnes > 0 && tonnes < HEAVIEST_HEAT_T)) throw blamed(weight, _("Type the steel's weight in tonnes."));
    const [low, high] = [await typedIn(lowest), await typedIn(highest)], own = shop.grades[grade.value] ?? {};
    // A limit of the grade that has been rubbed out must be lifted, or the grade would bring it back.
    const names = limited.filter((name) => name in low || name in high || name in own);
    const window = Object.fromEntries(names.map((name) => [name, [low[name] ?? 0, high[name] ?? null]]));
    return { grade: grade.value, steel_kg: 1000 * tonnes, initial: await typedIn(initial), window, planned: await typedIn(planned) };
  }

  const onsubmit = oneAtATime(async () => {
    fault.textContent = "";
    submit.setAttribute("aria-busy", "true");
    try {
      await onRequest(request);
    } catch (error) {
      fault.textContent = error.message;
    }
    submit.setAttribute("aria-busy", "false");
  });

  showWindow();
  return element("form.panel.heat", { onsubmit, oninput: onChange },
    element("div.values", element("label", _("Grade"), grade), element("label", weightLabel, weight)),
    element("fieldset", element("legend", _("At the end point, %")), element("div.values.short", labelled(initial)),
      element("small.faint", _("What you leave blank is taken as usual."))),
    limits,
    shop.alloys.length > 0 && element("details", element("summary", _("Your own recipe, kg")),
      element("small.faint", _("Give it, and the advice is its cheapest equal.")), element("div.values", labelled(planned))),
    submit, fault,
  );
}

export function adviceScreen(name) {
  let shop, edits = 0;
  const top = heading(_("Alloy advice"), { href: sensorAddress(name), text: name });
  const side = element("div.side"), answer = element("div.wide", { "aria-live": "polite" });

  // A recipe must never stand beside figures that it was not worked out for.
  function clear() {
    edits++;
    fill(answer, element("p.nothing", _("Fill in the heat, and its additions will stand here.")));
  }

  async function advise(request) {
    clear();
    const asked = edits, advice = await ask(inService(name, "/advice"), { body: await request(), patience: PATIENCE_MS });
    if (asked !== edits) return;
    fill(answer, recipePanels(advice));
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  async function refresh() {
    const state = await ask(inService(name));
    if (!shop) {
      shop = await ask(inService(name, "/advice"));
      fill(side, heatForm(shop, advise, clear));
      clear();
    }
    return [state];
  }

  const screen = element("div.advice", top, element("div.columns", side, answer));
  return { element: screen, refresh, blank() {}, enter: () => top.querySelector("h1").focus() };
}
