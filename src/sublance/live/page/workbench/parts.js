// Small pieces that several steps use.

import { element } from "../dom.js";
import { request } from "../service.js";
import { _, language } from "../words.js";
import { askPatiently } from "./state.js";

export const panel = (title, ...content) => element("section.panel", element("h2", title), content);
export const busy = (text) => element("p.busy", { role: "status" }, text);
export const faultOf = (error) => element("p.fault", { role: "alert" }, error.message);
export const notesOf = (notes) => notes.length > 0 && element("ul.notes", notes.map((note) => element("li", note)));
export const count = (number) => number.toLocaleString(language);
export const shortTime = (time) => time.replace("T", " ").slice(0, 19).replace(/:00$/, "");

export function cell(value) {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
  return /^\d{4}-\d\d-\d\dT/.test(value) ? shortTime(value) : String(value ?? "");
}

export function commandBox(command) {
  const copy = element("button.quiet", { type: "button" }, _("Copy"));
  copy.onclick = async () => {
    await navigator.clipboard.writeText(command);
    copy.textContent = _("Copied");
  };
  // A browser offers its clipboard only on loopback and over HTTPS.
  return element("div.command", element("code", command), Boolean(navigator.clipboard) && copy);
}

export const fetchFile = async (path, query) => (await request(path, { query, patience: 0 })).blob();

// Gives the name under which the service has kept the file.
export async function upload(file, mostBytes) {
  if (file.size > mostBytes) {
    throw new Error(_("{name} is past the limit of {most} MB for a file: export a shorter period or fewer tags, or use the command line.",
      { name: file.name, most: count(mostBytes / 1e6) }));
  }
  const kept = await askPatiently(`workbench/files/${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
  return kept.name;
}

// A place to drop files, which also opens the browser's own chooser.
export function dropZone(text, hint, take) {
  const input = element("input", { type: "file", multiple: true });
  const zone = element("label.drop", input, element("b", text), element("span.faint", hint));
  input.onchange = () => {
    take([...input.files]);
    input.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    take([...event.dataTransfer.files]);
  };
  return zone;
}
