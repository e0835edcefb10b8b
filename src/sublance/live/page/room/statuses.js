// The words for each status, and for the other things that the service flags.

import { element } from "../dom.js";
import { _ } from "../words.js";

// The gravest first.
const LABELS = {
  "no-service": _("No service"),
  "no-link": _("Link down"),
  stale: _("No new readings"),
  "anode-effect": _("Anode effect"),
  drift: _("Drift"),
  warning: _("Anode effect likely"),
  withheld: _("Withheld"),
  alarm: _("Alarm"),
  rich: _("Rich bath"),
  "frozen-input": _("Frozen input"),
  "missing-input": _("Missing input"),
  "suspect-input": _("Suspect input"),
  "out-of-range": _("Out of range"),
  limited: _("At its limit"),
  "suspect-lab": _("Suspect lab result"),
  "no-lab": _("No lab result yet"),
  gap: _("After a gap"),
  "stale-lab": _("Old lab result"),
  link: _("Link fault"),
  groups: _("Needs a look"),
  waiting: _("Waiting"),
  stopped: _("Stopped"),
  ok: _("OK"),
};
const MOST_NAMED = 6;

// A sensor that takes no lab results learns from a gauge.
const OF_A_GAUGE = { "stale-lab": _("Awaiting the gauge"), "suspect-lab": _("Suspect gauge reading") };

export function statusLabel(status, state) {
  return (state?.lab_value === null && OF_A_GAUGE[status]) || (LABELS[status] ?? status ?? "");
}

export const standingLabel = (standing) =>
  ({ learned: _("Learned"), suspect: _("Held as suspect"), "not-learned": _("Not learned") })[standing];

export const statusChip = (state) => element("b.status", { title: state.flag ?? "ok" }, statusLabel(state.flag ?? "ok", state));

// "Frozen input: Pot 101, 104" for each flag that any group has.
function groupTroubles(state) {
  const flagged = Object.entries(state.flagged_groups ?? {});
  return Object.keys(LABELS).flatMap((flag) => {
    const names = flagged.filter(([, own]) => own === flag).map(([name]) => name);
    const shown = names.slice(0, MOST_NAMED).join(", "), more = names.length - MOST_NAMED;
    const groups = more > 0 ? _("{names} and {more} more", { names: shown, more }) : shown;
    return names.length ? _("{status}: {column} {groups}", { status: LABELS[flag], column: state.group_column, groups }) : [];
  });
}

// What is wrong with a sensor, in sentences, the gravest first.
export function troubles(state) {
  const flagged = groupTroubles(state);
  const drift = state.recent.drift && _("Drift alarm: {reason}", { reason: state.recent.drift });
  // The reason is of whichever pot reported last, which the flagged ones name anyway.
  const own = flagged.length && !["stale", "no-link"].includes(state.status) ? "" : state.reason;
  return [...new Set([own, drift, ...Object.values(state.links ?? {}), ...flagged])].filter(Boolean);
}

// A state as it is shown while the service does not answer.
export function blanked(state) {
  const nothing = { estimate: null, low: null, high: null, outputs: {}, reason: "", age_seconds: null };
  return { ...state, ...nothing, links: {}, flagged_groups: {}, status: "no-service", flag: "no-service", attention: "alarm" };
}
