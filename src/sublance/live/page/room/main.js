// The control room: shows the screen that the address names, and keeps it current.
//
// A screen has its `element`, and `refresh()`, which gives the states that it now shows. `blank()`
// takes every estimate off it, and `enter()` puts the focus where the keyboard should start.

import { element, fill } from "../dom.js";
import { addFrame } from "../frame.js";
import { Refusal, request } from "../service.js";
import { _ } from "../words.js";
import { screenOf } from "./addresses.js";
import { adviceScreen } from "./advice.js";
import { overviewScreen } from "./overview.js";
import { sensorScreen } from "./sensor.js";

const REFRESH_MS = 2000;

const clock = element("time.faint", { id: "clock" });
const fault = element("p.banner", { id: "fault", role: "alert" });
const simulated = element("p.banner", { id: "simulated", hidden: true },
  _("Simulated data. It proves nothing about a real plant."));
const main = element("main");
const overview = overviewScreen();
let screen;

async function isJournalWritable() {
  try {
    return Boolean(await request("health"));
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

async function refresh() {
  const asked = screen;
  try {
    const [states, isWritable] = await Promise.all([asked.refresh(), isJournalWritable()]);
    if (asked !== screen) return;
    simulated.hidden = !states.some((state) => state.simulated);
    fault.textContent = isWritable ? "" : _("The journal cannot be written: no event is being taken.");
    clock.textContent = new Date().toLocaleTimeString("sv");
  } catch (error) {
    if (asked !== screen) return;
    asked.blank();
    fault.textContent = error instanceof Refusal ? error.message : _("No answer from the service. Nothing here is current.");
    if (error.name !== "Error") reportError(error); // It is a fault of this page's own.
  }
}

async function navigate() {
  const { kind, name, group } = screenOf(location.hash);
  if (kind === "sensor" && screen?.sensorName === name) {
    screen.showGroup(group);
    return refresh();
  }
  document.querySelector("dialog")?.close();
  screen?.leave?.();
  if (kind === "sensor") screen = sensorScreen(name, group);
  else screen = kind === "advice" ? adviceScreen(name) : overview;
  document.title = `${name ?? _("Control room")} · sublance`;
  fill(main, screen.element);
  screen.enter();
  return refresh();
}

document.body.append(element("div.banners", fault, simulated), main);
addFrame("./", overview.summary, clock);
addEventListener("hashchange", navigate);
addEventListener("result-saved", refresh);
await navigate();
document.body.dataset.drawn = "yes";
while (!document.body.classList.contains("signed-out")) {
  await new Promise((next) => setTimeout(next, REFRESH_MS));
  await refresh();
}
