// The field of an option, made from what the service says of it.

import { element, fill } from "../dom.js";
import { _ } from "../words.js";
import { setOption, setup } from "./state.js";

let lastId = 0;
export const newId = () => `field-${++lastId}`;

export function choice(values, chosen, blank, onchange) {
  const options = [...new Set([...values, chosen])].filter(Boolean).map((value) => new Option(value, value, false, value === chosen));
  return element("select", { onchange: (event) => onchange(event.target.value) }, blank !== null && new Option(blank, ""), options);
}

// Names as chips, and a box that offers more. It also takes what is typed, such as a pattern.
export function chips(names, offered, onchange) {
  const shown = element("span.chips"), offers = element("datalist", { id: newId() }, offered.map((name) => new Option(name)));
  const input = element("input", { list: offers.id, placeholder: _("Add a column"), autocomplete: "off" });
  const draw = () => fill(shown, names.map((name) => element("button.chip", {
    type: "button",
    "aria-label": _("Remove {name}", { name }),
    onclick: () => set(names.filter((other) => other !== name)),
  }, name)));
  const set = (changed) => {
    names = changed;
    draw();
    input.focus();
    onchange(names);
  };
  input.onchange = () => {
    const name = input.value.trim();
    input.value = "";
    if (name && !names.includes(name)) set([...names, name]);
  };
  draw();
  return element("div.picker", shown, input, offers);
}

function controlOf(field, columns, set) {
  const value = setup.options[field.name];
  const onchange = (event) => set(event.target.value.trim());
  switch (field.widget) {
    case "tick":
      return element("input", {
        type: "checkbox",
        checked: value ?? field.default,
        onchange: (event) => set(event.target.checked === field.default ? undefined : event.target.checked),
      });
    case "choice":
      return choice(field.choices, value ?? field.default, field.choices.includes("") ? "—" : null,
        (chosen) => set(chosen === field.default ? undefined : chosen));
    case "column":
      return choice(columns, value, "—", set);
    case "columns":
      return chips(value ?? [], columns, set);
    case "list":
      return element("textarea", {
        rows: Math.max(2, value?.length ?? 0),
        value: (value ?? []).join("\n"),
        placeholder: field.default.join("\n") || _("One on each line"),
        spellcheck: false,
        onchange: (event) => set(event.target.value.split("\n").map((line) => line.trim()).filter(Boolean)),
      });
    case "toml":
      return element("textarea", {
        rows: Math.min(1 + Math.floor((value?.length ?? 0) / 40), 8),
        value: value ?? "",
        placeholder: field.default,
        spellcheck: false,
        onchange: (event) => set(event.target.value.replaceAll("\n", " ").trim()),
      });
    default:
      return element("input", { value: value ?? "", placeholder: field.default, spellcheck: false, onchange });
  }
}

// The frame of any field: its name as commands know it, what it means, and room for a fault.
export function framed(name, title, description, control) {
  const input = control.matches("input, select, textarea") ? control : control.querySelector("input, select");
  const fault = element("p.fault", { id: newId(), role: "alert" });
  const label = element("label", { for: input ? (input.id = newId()) : "" },
    title ? element("b", title) : element("span", description), element("code", name));
  input?.setAttribute("aria-describedby", fault.id);
  const kind = input?.type === "checkbox" ? "div.field.tick" : "div.field";
  return element(kind, { "data-option": name }, label, control, Boolean(title) && element("p.faint", description), fault);
}

// `changed` is told of each change, once it is in the set-up.
export function fieldOf(field, columns, changed, title) {
  const set = (value) => {
    setOption(field.name, value);
    changed(field.name);
  };
  return framed(field.name, title, field.description, controlOf(field, columns, set));
}

export const fieldNamed = (view, name) => view.querySelector(`[data-option="${CSS.escape(name ?? "")}"]`);

// Puts the service's sentence beside the field that it is about, and gives that field, if any.
export function showFault(view, error) {
  for (const field of view.querySelectorAll("[data-option]")) {
    field.querySelector(".fault").textContent = "";
    field.querySelector("input, select, textarea")?.removeAttribute("aria-invalid");
  }
  const field = fieldNamed(view, error?.reply?.option);
  if (!field) return null;
  field.querySelector(".fault").textContent = error.message;
  field.querySelector("input, select, textarea")?.setAttribute("aria-invalid", "true");
  const folded = field.closest("details");
  if (folded) folded.open = true;
  return field;
}
