// The first step: the plant's files, and how each was read.

import { element, fill, oneAtATime } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { fieldOf, showFault } from "./fields.js";
import { busy, count, dropZone, faultOf, panel, upload } from "./parts.js";
import { askPatiently, change, formOf, readTables, setup } from "./state.js";
import { tablePanel } from "./table.js";

const SAMPLE = "simulated-casts.csv";

export async function filesStep(view) {
  let folder = await ask("workbench/files"), readings = 0;
  const list = element("ul.files"), news = element("div.news"), tables = element("div.tables"), overrides = element("div");
  const next = element("a.button.primary", { href: "#setup", hidden: true }, _("Next: set-up"));

  async function choose(files) {
    folder = await ask("workbench/files");
    change({ files: [...new Set(files)].filter((name) => folder.files.some((file) => file.name === name)) });
    const focused = document.activeElement?.dataset.file;
    fill(list, folder.files.map(fileRow));
    list.querySelector(`[data-file="${CSS.escape(focused ?? "")}"]`)?.focus();
    await read();
  }

  function fileRow({ name, bytes }) {
    const others = () => setup.files.filter((other) => other !== name);
    const onchange = (event) => choose(event.target.checked ? [...others(), name] : others());
    const remove = showingFaults(async () => {
      if (!confirm(_("Delete {name} from the work folder? Tries that used it keep their sensors, but cannot be repeated.", { name }))) return;
      await ask(`workbench/files/${encodeURIComponent(name)}`, { method: "DELETE" });
      await choose(others());
    });
    return element("li",
      element("label", element("input", { type: "checkbox", checked: setup.files.includes(name), "data-file": name, onchange }), name),
      element("span.faint", bytes < 1e6 ? _("{size} kB", { size: Math.ceil(bytes / 1e3) }) : _("{size} MB", { size: (bytes / 1e6).toFixed(1) })),
      element("button.quiet.remove", { "aria-label": _("Delete {name}", { name }), onclick: remove }, "×"));
  }

  async function read() {
    const reading = ++readings;
    next.hidden = true;
    showFault(view, null);
    if (!setup.files.length) return fill(tables, welcome());
    fill(tables, element("div.panel", busy(_("Reading the files"))));
    try {
      const found = await readTables();
      if (reading !== readings) return;
      fill(tables, found.map(tablePanel));
      for (const shown of tables.children) shown.showTrend();
      next.hidden = false;
    } catch (error) {
      if (reading !== readings) return;
      showFault(view, error);
      fill(tables, element("div.panel", faultOf(error)));
    }
  }

  async function take(files) {
    const kept = [], faults = [];
    for (const file of files) {
      fill(news, faults, busy(_("Adding {name}", { name: file.name })));
      try {
        kept.push([file.name, await upload(file, folder.most_bytes)]);
      } catch (error) {
        faults.push(faultOf(error));
      }
    }
    const renamed = kept.filter(([given, name]) => given !== name);
    fill(news, faults, renamed.map(([given, name]) =>
      element("p.faint", _("An earlier {given} is still here, so this one is kept as {name}.", { given, name }))));
    // A newer export takes the place of the older, and the plant's own files that of the samples.
    const stem = (name) => name.replace(/ \(\d+\)(?=\.[^.]*$|$)/, "");
    const isReplaced = (old) => renamed.some(([given]) => stem(old) === given) || old === SAMPLE;
    if (!kept.length) return;
    if (setup.files.includes(SAMPLE)) change({ name: "", options: {}, columns: {} });
    await choose([...setup.files.filter((old) => !isReplaced(old)), ...kept.map(([, name]) => name)]);
  }

  function showingFaults(action) {
    return oneAtATime(() => action().catch((error) => fill(news, faultOf(error))));
  }

  function welcome() {
    const useSamples = showingFaults(async () => {
      fill(news, busy(_("Simulating a furnace")));
      await askPatiently("workbench/samples", { body: {} });
      fill(news);
      change({ plant: "", name: "", columns: {}, options: { target: "Si", lab: ["S"], ahead: "1", unit: "%" } });
      await choose([SAMPLE]);
    });
    return element("section.panel.welcome",
      element("h1", _("Estimate the lab's number before the lab does")),
      element("p", _("Add the plant's files as they were exported: process readings and lab results, in one table or several. sublance builds a sensor from them, and tests it on the later rows, knowing only what the plant knew then.")),
      element("p", _("The files stay on the computer that runs sublance.")),
      element("div.buttons", element("button", { id: "samples", onclick: useSamples }, _("Try it on a simulated furnace"))));
  }

  const hint = _("CSV, text, Excel or Parquet, up to {most} MB each", { most: count(folder.most_bytes / 1e6) });
  fill(view,
    element("div.side",
      panel(_("The plant's files"), dropZone(_("Drop files here, or choose them"), hint, take), news, list, next,
        element("p.faint.path", _("Work folder: {folder}", { folder: folder.folder }))),
      overrides),
    tables);
  const chosen = choose(setup.files), form = await formOf(setup.plant);
  const fields = form.fields.filter((field) => form.reading.includes(field.name));
  fill(overrides, fields.length > 0 && element("details.panel",
    element("summary", _("If a file was misread")), element("div.fields", fields.map((field) => fieldOf(field, [], read)))));
  await chosen;
}
