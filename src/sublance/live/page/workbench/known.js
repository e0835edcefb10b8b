// What the fit takes to be known when, and the user's way to overrule it.

import { element, table } from "../dom.js";
import { _ } from "../words.js";
import { count, notesOf } from "./parts.js";
import { setOption, setup } from "./state.js";

const ROLES = {
  input: _("Known with its row"),
  lab: _("Comes with the lab result"),
  ignore: _("Not used"),
};

// It changes only the options --lab, --ignore and --inputs, and gives their names.
function overrule(name, role, columns) {
  const listed = (option) => setup.options[option] ?? [];
  const wasOverruled = listed("lab").includes(name) || listed("ignore").includes(name);
  const usesInputs = listed("inputs").length > 0;
  for (const option of ["lab", "ignore", "inputs"]) setOption(option, listed(option).filter((other) => other !== name));
  if (role !== "input") setOption(role, [...listed(role), name]);
  else if (usesInputs) setOption("inputs", [...listed("inputs"), name]);
  else if (!wasOverruled) {
    // The fit itself kept this column out, and only a full list of the inputs overrules that.
    setOption("inputs", [...columns.filter((column) => column.role === "input").map((column) => column.name), name]);
  }
  return ["lab", "ignore", "inputs"];
}

// The rows keep the order of `names`, so that one does not move when it is overruled.
export function knownWhen(check, names, changed) {
  const places = new Map(names.map((name, place) => [name, place]));
  const placeOf = (column) => places.get(column.name) ?? names.length;
  const rows = check.columns.slice().sort((one, other) => placeOf(one) - placeOf(other)).map(({ name, role, why }) => [
    name,
    element(`select.${role}`, {
      "aria-label": _("When {name} is known", { name }),
      "data-column": name,
      onchange: (event) => changed(overrule(name, event.target.value, check.columns)),
    }, Object.entries(ROLES).map(([value, text]) => new Option(text, value, false, value === role))),
    element("span.faint", why),
  ]);
  const part = (kind, rows, text) => {
    const made = element(`div.${kind}`, text);
    made.style.flexGrow = rows;
    return made;
  };
  return [
    element("p", check.timing),
    element("div.split",
      part("learn", check.training_rows, _("Rows to learn from: {count}", { count: count(check.training_rows) })),
      check.test_rows > 0 && part("test", check.test_rows, _("To test on: {count}", { count: count(check.test_rows) }))),
    element("p.faint", _("A column that is measured on the same sample as the target makes a sensor look better than it can be in the plant. Check each one.")),
    table([_("Column"), _("When it is known"), _("Dead time, or reason")], rows),
    notesOf(check.notes),
  ];
}
