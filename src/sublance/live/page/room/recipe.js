// Alloy advice as the melter reads it: what to add, and what the steel should then hold.

import { element, table } from "../dom.js";
import { _ } from "../words.js";
import { chance, exact, NO_NUMBER, range, signed, whole, withUnit, writerFor } from "./numbers.js";
import { facts } from "./outputs.js";

const content = writerFor(0.01);
const kilograms = (kg) => withUnit(kg >= 100 || Number.isInteger(kg) ? whole(kg) : kg.toFixed(1), "kg");

function windowText(limits) {
  const [low, high] = limits ?? [0, null];
  if (high === null) return low ? `≥ ${exact(low)}` : NO_NUMBER;
  return low ? range(exact(low), exact(high)) : `≤ ${exact(high)}`;
}

function warnings(advice) {
  const lost = advice.over_limit.map((name) =>
    _("Off grade: {element} is over its limit before anything is added, and no alloy takes it out. This recipe is for the other elements.", { element: name }));
  const isCentred = advice.centred && !advice.is_equal;
  return [...lost, isCentred && _("The chance that the shop asks for cannot be reached, so this is the safest recipe."), ...advice.slips].filter(Boolean);
}

function additions({ additions_kg: advised, planned }) {
  const used = Object.keys(advised).filter((alloy) => advised[alloy] || planned?.additions_kg[alloy]);
  if (!used.length) return element("p.recipe", _("Add nothing."));
  const headings = planned ? [_("Alloy"), _("Your recipe"), _("To add")] : [_("Alloy"), _("To add")];
  const row = (alloy) => [alloy, ...(planned ? [kilograms(planned.additions_kg[alloy])] : []), element("b", kilograms(advised[alloy]))];
  return element("div.recipe", table(headings, used.map(row)));
}

export function recipePanels(advice) {
  const { planned, over_limit: lost } = advice, hasChance = advice.chance !== null && advice.chance_asked !== null;
  const chemistry = Object.entries(advice.chemistry).map(([name, each]) => [
    name, content(each.estimate), range(content(each.low), content(each.high)), windowText(each.window), chance(each.chance),
  ]);
  return [
    element("section.panel.warning",
      element("h2", _("Additions")),
      warnings(advice).map((warning) => element("p.reason", warning)),
      additions(advice),
      facts([
        hasChance && [_("Chance of being on grade"), chance(advice.chance)],
        hasChance && planned && [_("The same for your recipe"), chance(planned.chance)],
        lost.length > 0 && [_("Chance of meeting the other limits"), chance(advice.chance_of_others)],
        advice.plant_on_grade !== null && [_("Share of the shop's own heats on grade"), chance(advice.plant_on_grade)],
        [_("Cost, in the alloy list's currency"), whole(advice.cost)],
        planned && [_("Against your recipe"), signed(-advice.saving, whole)],
        [_("Steel with its additions, t"), writerFor(0.1)(advice.final_steel_kg / 1000)],
      ]),
      advice.notes.map((note) => element("p.faint", note)),
    ),
    element("section.panel", element("h2", _("Final chemistry")),
      table([_("Element"), _("Expected, %"), _("90 % band"), _("Window"), _("Chance inside")], chemistry)),
  ];
}
