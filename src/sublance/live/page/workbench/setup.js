// The second step: what to estimate, what is known when, and which rows to leave out.

import { element, fill, oneAtATime } from "../dom.js";
import { _ } from "../words.js";
import { choice, fieldNamed, fieldOf, framed, showFault } from "./fields.js";
import { knownWhen } from "./known.js";
import { Marks } from "./marks.js";
import { busy, faultOf, notesOf, panel } from "./parts.js";
import { roleField } from "./roles.js";
import { askPatiently, change, columnNames, formOf, pending, readTables, setup } from "./state.js";

export const PLANTS = {
  "": [_("Any lab value"), _("One column of the files, in any plant")],
  silicon: [_("Hot-metal silicon"), _("The next casts of a blast furnace")],
  alloy: [_("Ladle alloying"), _("Yields, and the cheapest addition on grade")],
  levelling: [_("Mill levelling"), _("The presets of the next bar")],
  thickness: [_("Strip thickness"), _("Before the gauge reads it")],
  alumina: [_("Alumina in the pots"), _("Between the bath analyses")],
};

// The options that stand outside "More options", under these titles.
const FIRST = {
  target: _("Target"),
  unit: _("Its unit"),
  delay: _("The lab's delay"),
  ahead: _("Looking ahead"),
  key: _("Heat or coil number"),
  group: _("Pot or converter"),
};
const STOPS = { when: _("The plant is running when"), exclude: _("Bad periods") };

// What was filled in for the other applications, should the user go back to one.
const setAside = new Map();

export async function setupStep(view) {
  if (!setup.files.length) {
    return fill(view, element("div.panel.welcome", element("p", _("There is nothing to learn from yet.")),
      element("a.button.primary", { href: "#files" }, _("Add files"))));
  }
  const forms = element("div.forms"), status = element("div.status"), fit = element("button.primary", { id: "fit" }, _("Fit and test"));
  const name = element("input", { value: setup.name, onchange: () => { change({ name: name.value.trim() }); check(); } });
  let page = { showCheck() {} }, checks = 0;

  function refuse(error) {
    const field = showFault(view, error);
    const goThere = () => (field.querySelector("input, select, textarea") ?? field).focus();
    fill(status, field ? element("button.quiet.fault", { onclick: goThere }, _("One field needs mending. Show it")) : faultOf(error));
  }

  async function check() {
    const number = ++checks;
    if (!setup.plant && !setup.options.target) return fill(status, element("p.faint", _("Choose the target.")));
    fill(status, busy(_("Checking")));
    try {
      const found = await askPatiently("workbench/check", { body: setup });
      if (number !== checks) return;
      showFault(view, null);
      fill(status, element("p.ready", _("Ready to fit.")));
      name.placeholder = found.name;
      page.showCheck(found);
      if (pending.fault) refuse(pending.fault);
    } catch (error) {
      if (number === checks) error.status === 409 ? fill(status) : refuse(error);
    }
    if (number === checks) pending.fault = null;
  }

  async function draw({ guess = false } = {}) {
    const plant = setup.plant;
    checks++;
    fill(status);
    fill(forms, element("div.panel", busy(_("Reading the files"))));
    try {
      const [form, tables] = await Promise.all([formOf(plant), readTables()]);
      const guessed = guess && (await askPatiently("workbench/guess", { body: setup }));
      if (plant !== setup.plant) return;
      if (guessed) change(guessed);
      page = plant ? plantPage(form, tables, check, () => draw({ guess: true })) : sensorPage(view, form, tables, check, startAfresh);
      fill(forms, page.panels);
      await check();
    } catch (error) {
      fill(forms, element("div.panel", faultOf(error)));
    }
  }

  function startAfresh() {
    // How the files are read belongs to the first step.
    const kept = Object.entries(setup.options).filter(([name]) => page.reading.includes(name));
    change({ options: Object.fromEntries(kept) });
    draw();
  }

  function choosePlant(plant) {
    setAside.set(setup.plant, { options: setup.options, columns: setup.columns });
    change({ plant, options: {}, columns: {}, ...setAside.get(plant) });
    draw({ guess: Boolean(plant) && !Object.keys(setup.columns).length });
  }

  fit.onclick = oneAtATime(async () => {
    try {
      location.hash = `tries/${(await askPatiently("workbench/tries", { body: setup })).number}`;
    } catch (error) {
      refuse(error);
      fieldNamed(view, error.reply?.option)?.scrollIntoView({ block: "center" });
    }
  });
  fill(view,
    element("div.plants", { role: "radiogroup", "aria-label": _("What to estimate") }, Object.entries(PLANTS).map(([plant, [title, purpose]]) =>
      element("label.panel", element("input", { type: "radio", name: "plant", value: plant, checked: plant === setup.plant, onchange: () => choosePlant(plant) }),
        element("b", title), element("span.faint", purpose)))),
    forms,
    element("div.action", status, element("label", element("span", _("The sensor's name")), name), fit));
  await draw({ guess: Boolean(setup.plant) && !Object.keys(setup.columns).length });
}

const folded = (title, fields) => element("details.panel.wide", element("summary", title), element("div.fields.many", fields));

function sensorPage(view, form, tables, check, startAfresh) {
  const titles = { ...FIRST, ...STOPS };
  const named = (name) => form.fields.find((field) => field.name === name);
  const make = (field) => {
    const isTarget = field.name === "target";
    const offered = isTarget ? tables.map((table) => ({ columns: table.columns.filter((column) => column.kind === "number") })) : tables;
    const shown = isTarget ? { ...field, description: _("The column to estimate.") } : field;
    return fieldOf(shown, columnNames(offered), typedIn, titles[field.name]);
  };
  const redraw = (names) => {
    for (const name of names) fieldNamed(view, name).replaceWith(make(named(name)));
  };
  const typedIn = (name) => {
    // A new formula is a new column, which the other fields can now offer.
    if (name === "formula") redraw(form.fields.filter((field) => field.widget.startsWith("column")).map((field) => field.name));
    check();
  };
  const setByMouse = (names) => {
    redraw(names);
    check();
  };
  const known = element("div.known", element("p.faint", _("Choose the target, and each column's part is shown here.")));
  const marks = new Marks(tables, setByMouse);
  const others = form.fields.filter((field) => !(field.name in titles) && !form.reading.includes(field.name));
  const panels = [
    panel(_("What to estimate"), element("div.fields", Object.keys(FIRST).map(named).map(make),
      element("button", { onclick: startAfresh }, _("Clear the form")))),
    panel(_("What is known when"), known),
    element("section.panel.wide", element("h2", _("Stops and bad periods")), marks.element,
      element("div.fields.pair", Object.keys(STOPS).map(named).map(make))),
    folded(_("More options"), others.map(make)),
  ];
  function showCheck(found) {
    const focused = document.activeElement?.dataset.column;
    fill(known, knownWhen(found, columnNames(tables), setByMouse));
    known.querySelector(`[data-column="${CSS.escape(focused ?? "")}"]`)?.focus();
    marks.update(found);
  }
  return { panels, showCheck, reading: form.reading };
}

function plantPage(form, tables, check, guessAgain) {
  const findings = element("div.known"), roles = element("div.fields.many");
  const drawRoles = () => fill(roles, form.roles.map((role) => roleField(role, columnNames(tables), check)));
  const typedIn = (name) => {
    if (name === "formulas") drawRoles();
    check();
  };
  const chooseAlloys = (alloys) => {
    change({ alloys });
    guessAgain();
  };
  drawRoles();
  const panels = [
    element("section.panel.wide",
      element("div.title", element("h2", _("Each column's role")), element("button", { id: "guess", onclick: guessAgain }, _("Guess again from the files"))),
      element("p.faint", _("This is a guess from names and values. Check each role and unit, since they decide what is known when.")),
      findings,
      setup.plant === "alloy" && framed("alloys", "", _("The file that lists the alloys, with their analyses and prices."), choice(setup.files, setup.alloys, "—", chooseAlloys)),
      roles),
    folded(_("The plant's settings"), form.fields.map((field) => fieldOf(field, [], typedIn))),
  ];
  return { panels, showCheck: (found) => fill(findings, notesOf(found.notes)) };
}
