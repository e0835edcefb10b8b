// How numbers are written, and read from what an operator types.

import { ask } from "../service.js";
import { _ } from "../words.js";

export const NO_NUMBER = "—";

const withMinus = (text) => (Number(text) === 0 ? text.replace("-", "") : text.replace("-", "−"));

// Gives a function that writes as many decimals as show `width` to two figures.
export function writerFor(width) {
  const decimals = width > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(width)), 0), 12) : 3;
  return (value) => (Number.isFinite(value) ? withMinus(value.toFixed(decimals)) : NO_NUMBER);
}

// A measured value keeps its own digits.
export const exact = (value) => (Number.isFinite(value) ? withMinus(String(Number(value.toPrecision(7)))) : NO_NUMBER);

export const signed = (value, write) => (value > 0 && /[1-9]/.test(write(value)) ? `+${write(value)}` : write(value));

export const whole = (value) => withMinus(String(Math.round(value))).replace(/\B(?=(\d{3})+$)/g, "\u202f");

// A chance is never rounded to certainty.
export function chance(share) {
  if (!Number.isFinite(share)) return NO_NUMBER;
  if (share > 0.995) return "> 99\u00a0%";
  return share < 0.005 ? "< 1\u00a0%" : `${Math.round(100 * share)}\u00a0%`;
}

export const range = (low, high) => _("{low} to {high}", { low, high });

export function unitOf(symbol) {
  return { mm: _("mm"), "µm": _("µm"), kg: _("kg"), t: _("t") }[symbol] ?? symbol ?? "";
}

export const withUnit = (text, unit) => (unit && text !== NO_NUMBER ? `${text}\u00a0${unitOf(unit)}` : text);

// The number in a field, or null if it is empty. The service reads it as it would in a file.
export async function typedNumber(input) {
  const text = input.value.trim();
  input.removeAttribute("aria-invalid");
  if (!text) return null;
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  try {
    return (await ask("v1/typed/number", { query: { text } })).number;
  } catch (error) {
    throw blamed(input, error.message);
  }
}

// Marks a field as the one at fault, and gives the error to throw.
export function blamed(input, message) {
  input.setAttribute("aria-invalid", "true");
  input.closest("details")?.setAttribute("open", "");
  input.focus();
  return new Error(message);
}
