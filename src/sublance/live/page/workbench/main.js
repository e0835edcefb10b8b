// The workbench: three steps, each at its own address.

import { element, fill } from "../dom.js";
import { addFrame } from "../frame.js";
import { _ } from "../words.js";
import { filesStep } from "./files.js";
import { setupStep } from "./setup.js";
import { loadSetup } from "./state.js";
import { triesStep } from "./tries.js";

const STEPS = {
  files: [_("Files"), _("Add them, and see how they were read"), filesStep],
  setup: [_("Set-up"), _("What to estimate, and what is known when"), setupStep],
  tries: [_("Tries"), _("Compare them, and put one to work"), triesStep],
};

const steps = element("nav.steps", { "aria-label": _("Steps") });
const main = element("main");

async function showStep() {
  const [asked, argument] = location.hash.slice(1).split("/");
  const here = Object.hasOwn(STEPS, asked) ? asked : "files";
  fill(steps, Object.entries(STEPS).map(([name, [title, purpose]], place) =>
    element("a", { href: `#${name}`, "aria-current": name === here ? "step" : "false" },
      element("span.number", String(place + 1)), element("b", title), element("span.faint", purpose))));
  // Each step draws into an element of its own, so one that is slow cannot draw over the next.
  const view = element(`div.step.${here}-step`);
  fill(main, view);
  try {
    await STEPS[here][2](view, argument);
  } catch (error) {
    fill(view, element("p.panel.fault", { role: "alert" }, error.message));
  }
}

document.title = `${_("Workbench")} · sublance`;
document.body.append(steps, main);
addFrame("workbench");
// A file that is dropped beside its place would otherwise take the page's.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
try {
  await loadSetup();
  addEventListener("hashchange", showStep);
  await showStep();
} catch (error) {
  fill(main, element("p.panel.fault", { role: "alert" }, error.message));
}
