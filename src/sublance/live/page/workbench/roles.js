// The fields that give each of a plant's roles its column and its unit.

import { element, fill } from "../dom.js";
import { _ } from "../words.js";
import { chips, choice, framed } from "./fields.js";
import { change, setup } from "./state.js";

// A configuration may give a column by its bare name.
const inFull = (entry) => (typeof entry === "string" ? { column: entry } : { ...entry });

function columnAndUnit(role, given, columns, set) {
  const entry = inFull(given);
  const setPart = (part) => (value) => {
    entry[part] = value;
    set(entry.column ? entry : undefined);
  };
  const column = choice(columns, entry.column, "—", setPart("column"));
  column.setAttribute("aria-label", role.description);
  if (!role.units.length) return [column];
  const unit = choice(role.units, entry.unit ?? role.units[0], null, setPart("unit"));
  unit.setAttribute("aria-label", _("Unit"));
  unit.className = "unit";
  return [column, unit];
}

// A column for each key, such as each element or each stand.
function keyed(role, given, columns, set) {
  const rows = Object.entries(given ?? {}), holder = element("div.keyed");
  const save = () => set(Object.fromEntries(rows.filter(([key, entry]) => key && entry)));
  const lineOf = (row) => element("div.line",
    element("input.key", { value: row[0], "aria-label": _("Element, alloy or stand"), onchange: (event) => { row[0] = event.target.value.trim(); save(); } }),
    columnAndUnit(role, row[1], columns, (entry) => { row[1] = entry; save(); }));
  const add = element("button.quiet", { type: "button" }, _("Add one more"));
  add.onclick = () => {
    rows.push(["", undefined]);
    add.before(lineOf(rows.at(-1)));
    add.previousSibling.firstChild.focus();
  };
  return fill(holder, rows.map(lineOf), add);
}

function listed(given, columns, set) {
  const entries = new Map([given ?? []].flat().map((entry) => [inFull(entry).column, entry]));
  return chips([...entries.keys()], columns, (names) => set(names.map((name) => entries.get(name) ?? name)));
}

export function roleField(role, columns, changed) {
  const given = setup.columns[role.name];
  const set = (entry) => {
    change({ columns: { ...setup.columns, [role.name]: entry } });
    changed(role.name);
  };
  let control;
  if (role.shape === "keyed") control = keyed(role, given, columns, set);
  else if (role.shape === "list") control = listed(given, columns, set);
  else control = element("div.line", columnAndUnit(role, given, columns, set));
  const field = framed(role.name, "", role.description, control);
  if (role.required) field.querySelector("code").before(element("em.required", _("required")));
  return field;
}
