// Every time is shown and typed as a clock on the wall has it. A sensor whose times have no UTC
// offset already lives on the plant's clock. The times of any other are moved to this browser's.
//
// A "wall" is such a time in milliseconds, counted as if it were UTC, so no zone can shift it.

import { _ } from "../words.js";

const hasOffset = (time) => /(Z|[+-]\d\d:\d\d)$/.test(time);

export function wallOf(time) {
  if (!hasOffset(time)) return Date.parse(`${time}Z`);
  const moment = new Date(time);
  return moment.getTime() - 60_000 * moment.getTimezoneOffset();
}

export const isoOf = (wall) => new Date(wall).toISOString().slice(0, -1);

// "2026-03-14 08:00", with the seconds only if there are any.
export const shownTime = (time) => isoOf(wallOf(time)).slice(0, 19).replace("T", " ").replace(/:00$/, "");

// A time as the page shows it, in ISO 8601, as this sensor must be told it.
export function forSensor(time, state) {
  return state.utc_offset === null || hasOffset(time) ? time : new Date(time).toISOString();
}

export function clockNote(state) {
  if (state.utc_offset === null) return _("Times are on the plant's clock.");
  return _("Times are on this device's clock, {zone}.", { zone: Intl.DateTimeFormat().resolvedOptions().timeZone });
}

export function duration(seconds) {
  const whole = (size) => ({ number: Math.max(Math.round(seconds / size), 0) });
  if (seconds >= 2 * 86400) return _("{number} d", whole(86400));
  if (seconds >= 2 * 3600) return _("{number} h", whole(3600));
  return seconds >= 120 ? _("{number} min", whole(60)) : _("{number} s", whole(1));
}

export const age = (seconds) => (seconds === null ? "" : _("{duration} ago", { duration: duration(seconds) }));
