// What each plant gives besides its estimate: a line for its card, and a panel for its own view.

import { element, table } from "../dom.js";
import { _ } from "../words.js";
import { hasParts, partOf } from "./figures.js";
import { chance, exact, NO_NUMBER, range, signed, unitOf, withUnit, writerFor } from "./numbers.js";
import { statusLabel } from "./statuses.js";

const CALLS = { falling: _("↓ Falling"), steady: _("→ Steady"), rising: _("↑ Rising") };
const SIDES = { drive: _("Drive side"), operator: _("Operator side") };

export const facts = (rows) => element("dl", rows.filter(Boolean).map(([name, value]) => [element("dt", name), element("dd", value)]));

const yesOrNo = (value) => ({ true: _("Yes"), false: _("No") })[value] ?? NO_NUMBER;

function band({ low, high }) {
  const write = writerFor(high - low);
  return Number.isFinite(low) ? range(write(low), write(high)) : NO_NUMBER;
}

const estimateOf = (part) => writerFor(part.high - part.low)(part.estimate);

function castsOf(state) {
  const casts = [];
  for (const [name, value] of Object.entries(state.outputs ?? {})) {
    const [, number, part] = name.match(/^cast(\d+)_(.*)/) ?? [];
    if (number) (casts[number - 1] ??= {})[part] = value;
  }
  return casts;
}

// A chance that the backtest did not bear out is marked.
const checked = (share, check) => chance(share) + (Number.isFinite(share) && check !== "hold" ? "*" : "");

const silicon = {
  isWide: true,
  line(state) {
    const [next] = castsOf(state);
    if (!CALLS[next?.call]) return "";
    const outside = next.below_window + next.above_window;
    const call = `${CALLS[next.call]} ${checked(next.probability, next.call_chances)}`;
    return `${call} · ${_("Outside the window: {chance}", { chance: checked(outside, next.window_chances) })}`;
  },
  panel(state) {
    const casts = castsOf(state), row = (name, cell) => [name, ...casts.map(cell)];
    const checks = casts.flatMap((cast) => [cast.call_chances, cast.window_chances]);
    return [
      element("h2", _("The next casts")),
      table([_("Casts ahead"), ...casts.map((cast, place) => `+${place + 1}`)], [
        row(_("Silicon, %"), estimateOf),
        row(_("90 % band"), band),
        row(_("Likeliest move"), (cast) => CALLS[cast.call] ?? NO_NUMBER),
        row(_("Chance of falling"), (cast) => checked(cast.falling, cast.call_chances)),
        row(_("Chance of staying steady"), (cast) => checked(cast.steady, cast.call_chances)),
        row(_("Chance of rising"), (cast) => checked(cast.rising, cast.call_chances)),
        row(_("Chance of being below the window"), (cast) => checked(cast.below_window, cast.window_chances)),
        row(_("Chance of being above the window"), (cast) => checked(cast.above_window, cast.window_chances)),
        row(_("Status"), (cast) => statusLabel(cast.status)),
      ]),
      element("p.faint", _("Moves are from the last known cast, at {silicon} %.", { silicon: exact(casts[0]?.last) })),
      checks.includes("off") && element("p.faint", _("* In the backtest, chances of this kind did not hold.")),
      checks.includes("untested") && element("p.faint", _("* The backtest had too few casts to check chances of this kind.")),
    ];
  },
};

const levelling = {
  isWide: true,
  line(state) {
    const stands = state.quantities.map(({ name }) => [name, partOf(state, name)]);
    const opened = stands.filter(([, part]) => SIDES[part.opens]).map(([name, part]) => `${name}: ${SIDES[part.opens]}`);
    return opened.length ? _("Opens: {sides}", { sides: opened.join(" · ") }) : "";
  },
  panel(state) {
    const rows = state.quantities.map(({ name, unit, limits }) => {
      const part = partOf(state, name);
      const cells = [withUnit(estimateOf(part), unit), band(part), range(...limits.map(exact))];
      return [name, ...cells, SIDES[part.opens] ?? NO_NUMBER, statusLabel(part.status)];
    });
    return [
      element("h2", _("Presets for the next bar")),
      table([_("Stand"), _("Preset"), _("90 % band"), _("The mill's limits"), _("Side that opens"), _("Status")], rows),
    ];
  },
};

const alloy = {
  isWide: true,
  panel(state) {
    const rows = state.quantities.map(({ name }) => {
      const part = partOf(state, name);
      return [name, estimateOf(part), band(part), statusLabel(part.status)];
    });
    return [element("h2", _("Final chemistry")), table([_("Element"), _("Expected, %"), _("90 % band"), _("Status")], rows)];
  },
};

const alumina = {
  panel({ outputs = {}, quantities }) {
    const points = writerFor(0.1)(outputs.margin), margin = points === NO_NUMBER ? points : _("{points} points", { points });
    return [element("h2", _("The bath")), facts([
      [_("Margin above an anode effect"), margin],
      [_("Anode effect likely soon"), yesOrNo(outputs.warning)],
      [_("Rich bath"), yesOrNo(outputs.rich)],
      [_("Window"), withUnit(range(...quantities[0].limits.map(exact)), "%")],
    ])];
  },
};

const micrometres = (millimetres) => withUnit(signed(1000 * millimetres, writerFor(10)), "µm");
const hasAim = (state) => state.estimate !== null && state.aim !== null;

const thickness = {
  line: (state) => (hasAim(state) ? _("{deviation} from the aim of {aim}",
    { deviation: micrometres(state.estimate - state.aim), aim: withUnit(exact(state.aim), "mm") }) : ""),
  panel(state) {
    const halfBand = state.estimate === null ? NO_NUMBER : `±${writerFor(1)(500 * (state.high - state.low))} ${unitOf("µm")}`;
    return [element("h2", _("The strip in the roll bite")), facts([
      [_("Aim"), hasAim(state) ? withUnit(exact(state.aim), "mm") : NO_NUMBER],
      [_("Deviation from the aim"), hasAim(state) ? micrometres(state.estimate - state.aim) : NO_NUMBER],
      [_("90 % band"), halfBand],
    ])];
  },
};

// One stand's sensor that is served alone has presets too, though it is no plant.
const plantOf = (state) => ({ silicon, levelling, alloy, alumina, thickness })[state.plant] ?? (hasParts(state) ? levelling : {});

export const outputsLine = (state) => plantOf(state).line?.(state) ?? "";
export const outputsPanel = (state) => plantOf(state).panel?.(state) ?? [];
export const areOutputsWide = (state) => plantOf(state).isWide ?? false;
