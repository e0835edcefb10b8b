// The large numbers: the estimate, or one for each stand of a mill or element of a shop.

import { element } from "../dom.js";
import { _ } from "../words.js";
import { NO_NUMBER, range, unitOf, withUnit, writerFor } from "./numbers.js";

const ESTIMATE_OUTPUT = { levelling: "preset", alloy: "estimate" };

// Whether each quantity has outputs of its own, such as F1_preset.
export const hasParts = (state) => state.quantities.some(({ name }) => `${name}_status` in (state.latest?.outputs ?? {}));

export function partOf(state, name) {
  const output = (part) => state.outputs?.[`${name}_${part}`] ?? null;
  const estimate = output(ESTIMATE_OUTPUT[state.plant] ?? "preset");
  return { estimate, low: output("low"), high: output("high"), status: output("status"), opens: output("opens") };
}

export function figure(label, text, unit, below) {
  return element("div.figure",
    label && element("span.label", label),
    element("p", element("b.estimate", text), element("span.unit", unitOf(unit))),
    element("span.band", below),
  );
}

function estimateFigure(label, { estimate, low, high }, unit, otherwise) {
  const write = writerFor(high - low);
  return figure(label, write(estimate), unit, estimate === null ? otherwise : range(write(low), write(high)));
}

export function figures(state) {
  const { quantities, latest } = state;
  if (hasParts(state)) return laidOut(quantities.map(({ name, unit }) => estimateFigure(name, partOf(state, name), unit, "")));
  const was = Number.isFinite(latest?.estimate) && withUnit(writerFor(latest.high - latest.low)(latest.estimate), state.unit);
  return laidOut([estimateFigure(null, state, state.unit, was ? _("not current; it was {value}", { value: was }) : "")]);
}

// For a line of pots, the lowest and the highest of them.
export function spreadFigure(state, groups) {
  const current = groups.filter((group) => group.estimate !== null);
  if (!current.length) return laidOut([figure(null, NO_NUMBER, state.unit, "")]);
  const write = writerFor(current[0].high - current[0].low), estimates = current.map((group) => group.estimate);
  const text = `${write(Math.min(...estimates))} – ${write(Math.max(...estimates))}`;
  return laidOut([figure(null, text, state.unit, _("lowest and highest of {number}", { number: current.length }))]);
}

// The type is as large as lets all the digits stand on one line.
export function laidOut(all) {
  const signs = all.reduce((sum, each) => sum + Math.max(each.querySelector("b").textContent.length, 4) + 2.5, 0);
  const holder = element("div.figures", all);
  holder.style.setProperty("--signs", signs);
  return holder;
}

export const PLANT_TARGETS = {
  silicon: _("Silicon of the next cast"),
  alloy: _("Final chemistry"),
  levelling: _("Levelling presets"),
  thickness: _("Exit thickness"),
  alumina: _("Alumina in the bath"),
};

// What is estimated, and of which cast, coil or pot.
export function subject(state, withLabels = true) {
  const ahead = state.ahead && state.plant !== "silicon" && _("{length} ahead", { length: state.ahead_in_words });
  const labels = Object.entries(withLabels ? state.labels : {}).map(([column, text]) => `${column} ${text}`);
  // A furnace's estimate is of the cast after the one that its last reading names.
  const reading = state.ahead && labels.length ? [_("after {reading}", { reading: labels.join(", ") })] : labels;
  return [PLANT_TARGETS[state.plant] ?? state.target, ahead, ...reading].filter(Boolean).join(" · ");
}
