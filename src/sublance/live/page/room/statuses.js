// The words for each status, and for the other things that the service flags.

import { element } from "../dom.js";
import { _ } from "../words.js";

const LABELS = {
  ok: _("OK"),
  stopped: _("Stopped"),
  waiting: _("Waiting"),
  stale: _("No new readings"),
  "no-link": _("Link down"),
  "no-service": _("No service"),
  gap: _("After a gap"),
  "stale-lab": _("Old lab result"),
  "no-lab": _("No lab result yet"),
  "suspect-lab": _("Suspect lab result"),
  "missing-input": _("Missing input"),
  "frozen-input": _("Frozen input"),
  "suspect-input": _("Suspect input"),
  "out-of-range": _("Out of range"),
  limited: _("At its limit"),
  withheld: _("Withheld"),
  alarm: _("Alarm"),
  "anode-effect": _("Anode effect"),
  drift: _("Drift"),
  warning: _("Anode effect likely"),
  rich: _("Rich bath"),
  link: _("Link fault"),
  groups: _("Needs a look"),
};

export const statusLabel = (status) => LABELS[status] ?? status ?? "";

export const standingLabel = (standing) =>
  ({ learned: _("Learned"), suspect: _("Held as suspect"), "not-learned": _("Not learned") })[standing];

export const statusChip = (state) => element("b.status", { title: state.flag ?? "ok" }, statusLabel(state.flag ?? "ok"));

// What is wrong with a sensor, in sentences, the gravest first.
export function troubles(state) {
  const flagged = Object.entries(state.flagged_groups ?? {}).map(([group, flag]) =>
    _("{column} {group}: {status}", { column: state.group_column, group, status: statusLabel(flag) }));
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
