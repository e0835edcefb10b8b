// The form that enters, corrects or withdraws a lab result. Whatever it does can be undone.

import { element, fill, oneAtATime } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { inService } from "./addresses.js";
import { blamed, exact, typedNumber } from "./numbers.js";
import { clockNote, forSensor, shownTime } from "./times.js";

const OUTCOMES = {
  learned: _("Learned."), suspect: _("Saved, but held as suspect."), repeat: _("Already known."),
  correction: _("Corrected."), unmatched: _("Not learned."), "not-selected": _("Saved, but not imitated."),
};
// A correction may have to run two weeks of readings again.
const PATIENCE_MS = 120_000;

function listed(values) {
  const given = Object.entries(values).filter(([, value]) => value !== null);
  return given.map(([column, value]) => `${column} ${exact(value)}`).join(", ");
}

// Which sample took a result, what it now has, and what it had.
function account(state, entry, reply) {
  const group = reply.group ?? entry.group, entered = listed(entry.values);
  const sample = [group && `${state.group_column} ${group}`, reply.id, reply.sample_time && shownTime(reply.sample_time)];
  const isWithdrawn = !entered && reply.outcome === "correction";
  return [
    element("b", isWithdrawn ? _("Withdrawn.") : OUTCOMES[reply.outcome]),
    element("span", _("Sample: {sample}", { sample: sample.filter(Boolean).join(" · ") || entry.typed })),
    entered && element("span", _("Entered: {values}", { values: entered })),
    reply.previous && element("span", _("It had: {values}", { values: listed(reply.previous) })),
    element("span.faint", reply.reason),
  ].filter(Boolean);
}

export function openLabForm(state, chosenGroup, sampleId = "") {
  const columns = [state.lab_value, ...state.lab_columns];
  let recent = [];

  const groups = state.groups.map((name) => new Option(name, name, false, name === chosenGroup));
  const group = element("select", { name: "group", onchange: listSamples }, new Option(_("Choose…"), ""), groups);
  const sample = element("input", { name: "sample", list: "samples", autocomplete: "off", value: sampleId });
  const samples = element("datalist", { id: "samples" });
  const fields = columns.map((column, place) => element("input", { name: place ? `other-${place}` : "result", inputMode: "decimal", autocomplete: "off" }));
  const said = element("div.said", { role: "status" });
  const dialog = element("dialog.lab", { "aria-labelledby": "lab-title", onclose: () => dialog.remove() }, element("form",
    element("h2", { id: "lab-title" }, _("Lab result for {name}", { name: state.name })),
    state.group_column && element("label", state.group_column, group),
    element("label", _("Sample: its id, or its time"), sample, element("small.faint", clockNote(state))), samples,
    element("div.values", columns.map((column, place) => element("label", column, fields[place]))),
    element("div.buttons",
      element("button.primary", { onclick: acting(() => enter(false)) }, _("Save")),
      element("button", { type: "button", onclick: acting(() => enter(true)) }, _("Withdraw")),
      element("button", { type: "button", onclick: () => dialog.close() }, _("Close")),
    ),
    said,
  ));

  // The buttons take turns, so that no two requests are ever on their way at once.
  function acting(action) {
    return oneAtATime(async () => {
      if (dialog.getAttribute("aria-busy") === "true") return;
      dialog.setAttribute("aria-busy", "true");
      try {
        await action();
      } catch (error) {
        said.className = "said warning";
        fill(said, element("b", _("Not confirmed.")), element("span", error.message));
      }
      dialog.setAttribute("aria-busy", "false");
    });
  }

  async function listSamples() {
    const asked = group.value;
    fill(samples);
    recent = [];
    if (state.side_by_side && !asked) return;
    // The list is only a help, so the form goes on without it.
    const rows = await ask(inService(state.name, "/history"), { query: { group: asked } }).catch(() => []);
    if (asked !== group.value) return;
    recent = rows.filter((row) => !["collected", "set-aside"].includes(row.status)).reverse();
    fill(samples, recent.map((row) => {
      const result = row.lab === null ? _("no result") : _("result {value}", { value: exact(row.lab) });
      return new Option(`${row.id} · ${shownTime(row.time)} · ${result}`, row.id);
    }));
  }

  // The part of a message that names the typed sample.
  async function naming(typed) {
    const needsGroup = () => blamed(group, _("Choose the {column} first.", { column: state.group_column }));
    if (state.side_by_side && !group.value) throw needsGroup();
    if (!typed) throw blamed(sample, _("Type the sample's id or time, or choose it from the list."));
    const found = await ask(inService(state.name, "/typed/sample"), { query: { text: typed } }).catch((error) => {
      throw blamed(sample, error.message);
    });
    if (found.group && group.value && found.group !== group.value) {
      throw blamed(sample, _("Sample {id} is of {column} {group}.", { id: found.id, column: state.group_column, group: found.group }));
    }
    if (found.id) return { id: found.id };
    if (state.group_column && !group.value) throw needsGroup();
    // The page leaves out parts of a second, so a time that it shows stands for that very sample.
    const shown = recent.filter((row) => shownTime(row.time) === shownTime(found.time));
    return shown.length === 1 ? { id: shown[0].id } : { sample_time: forSensor(found.time, state) };
  }

  async function send(entry) {
    const { [state.lab_value]: value, ...others } = entry.values;
    const values = entry.naming.id || !entry.group ? others : { ...others, [state.group_column]: entry.group };
    const reply = await ask(inService(state.name, "/labs"), { body: { ...entry.naming, value, values }, patience: PATIENCE_MS });
    dispatchEvent(new Event("result-saved"));
    listSamples();
    return reply;
  }

  async function enter(isWithdrawal) {
    for (const field of [group, sample]) field.removeAttribute("aria-invalid");
    const typed = sample.value.trim();
    const entry = { typed, group: group.value, naming: await naming(typed), values: isWithdrawal ? { [state.lab_value]: null } : {} };
    for (const [place, field] of isWithdrawal ? [] : fields.entries()) {
      const number = await typedNumber(field);
      if (number !== null) entry.values[columns[place]] = number;
    }
    const targets = columns.slice(0, state.quantities.length);
    if (!targets.some((column) => column in entry.values)) throw blamed(fields[0], _("Type the result."));

    const reply = await send(entry);
    const wasTaken = reply.outcome !== "repeat" && Boolean(reply.sample_time || reply.outcome !== "unmatched");
    said.className = ["learned", "correction", "repeat"].includes(reply.outcome) ? "said" : "said warning";
    fill(said, account(state, entry, reply), wasTaken && element("button", { type: "button", onclick: acting(() => undo(entry, reply)) }, _("Undo")));
    if (wasTaken || reply.outcome === "repeat") {
      for (const field of [sample, ...fields]) field.value = "";
      sample.focus();
    }
  }

  async function undo(entry, { previous }) {
    // A blank leaves a column as it is, so first the whole result is withdrawn.
    let reply = await send({ ...entry, values: { [state.lab_value]: null } });
    if (previous) reply = await send({ ...entry, values: previous });
    const isUndone = reply.outcome !== "unmatched" || Boolean(reply.sample_time);
    const now = previous ? _("The sample has its earlier result again: {values}", { values: listed(previous) }) : _("The sample has no result again.");
    said.className = isUndone ? "said" : "said warning";
    fill(said, element("b", isUndone ? _("Undone.") : _("Not undone.")), element("span", isUndone ? now : reply.reason));
    sample.focus();
  }

  document.body.append(dialog);
  dialog.showModal();
  if (sampleId) fields[0].focus();
  else if (group.value || !state.side_by_side) sample.focus();
  listSamples();
}
