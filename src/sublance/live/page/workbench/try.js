// One try: its progress or its result, what can be done with it, its command and its report.

import { element, fill, oneAtATime, saveAs } from "../dom.js";
import { ask, Refusal } from "../service.js";
import { _ } from "../words.js";
import { busy, commandBox, faultOf, fetchFile } from "./parts.js";
import { askPatiently, change, pending } from "./state.js";
import { estimatesTab, whatIfTab } from "./uses.js";

export const STATUSES = {
  waiting: _("Waiting its turn"),
  fitting: _("Fitting"),
  failed: _("Failed"),
  cancelled: _("Cancelled"),
  interrupted: _("Cut short by a restart"),
};

// Gives the view's element, and a function that brings it up to date while its status is the same.
export function tryView(one, refresh) {
  const address = `workbench/tries/${one.number}`, news = element("div.news");
  const button = (kind, id, text, action) => element(kind, {
    id,
    onclick: oneAtATime(async () => {
      fill(news);
      try {
        await action();
        await refresh();
      } catch (error) {
        fill(news, faultOf(error));
      }
    }),
  }, text);
  const download = (id, text, name) => button("button", id, text, async () => saveAs(await fetchFile(`${address}/${id}`), name));
  const again = button("button", "again", one.status === "failed" ? _("Mend the set-up") : _("Change the set-up"), () => {
    change(structuredClone(one.setup));
    if (one.status === "failed") pending.fault = new Refusal(422, one.outcome);
    location.hash = "setup";
  });
  const remove = button("button.quiet", "delete", _("Delete"), async () => {
    if (confirm(_("Delete try {number}, with its sensor and its report?", { number: one.number }))) await ask(address, { method: "DELETE" });
  });
  const title = element("h2", `${_("Try {number}", { number: one.number })} · ${one.name}`);
  const command = element("div.tab",
    element("p", _("This command, run in the work folder, builds the same sensor.")), commandBox(one.command),
    element("div.buttons", download("config", _("Download its configuration"), `${one.setup.plant || "fit"}.toml`)));

  if (one.status === "waiting" || one.status === "fitting") {
    const bar = element("progress", { max: 1 }), stage = element("p", { role: "status" });
    const cancel = button("button", "cancel", _("Cancel"), () => ask(`${address}/cancel`, { body: {} }));
    const update = (now) => {
      bar.value = now.done;
      stage.textContent = now.stage ? `${now.stage} · ${Math.round(100 * now.done)} %` : STATUSES[now.status];
    };
    return { update, element: element("section.panel.try", element("div.title", title, cancel), bar, stage, news, command) };
  }
  if (one.status !== "done") {
    const why = one.status === "failed" ? element("p.fault", one.outcome.detail) : element("p", STATUSES[one.status]);
    return { update() {}, element: element("section.panel.try", element("div.title", title, element("div.buttons", again, remove)), why, news, command) };
  }

  const serve = (method) => async () => {
    fill(news, busy(_("Asking the live service")));
    await askPatiently(`${address}/live`, { method });
    fill(news);
  };
  const putLive = button("button.primary", "put-live", "", serve("PUT"));
  const live = element("div.live-note", { hidden: true },
    element("p", element("b", _("This sensor is live.")), " ",
      _("It reads each file of new readings and lab results that is saved in this folder:"), " ", element("code", one.inbox),
      element("br"), _("They can also come by HTTP, or by a link to a database, MQTT or OPC UA.")),
    element("div.buttons",
      element("a.button.primary", { href: `./#sensor/${encodeURIComponent(one.name)}` }, _("Open it in the control room")),
      button("button", "stop", _("Stop serving it"), serve("DELETE"))));
  const update = (now) => {
    putLive.hidden = now.live;
    putLive.textContent = now.name_taken ? _("Put it live in place of the running {name}", { name: one.name }) : _("Put it live");
    live.hidden = !now.live;
  };
  const tabs = [
    ["report", _("Report"), () => reportTab(address)],
    ["estimate", _("Estimate a new file"), () => estimatesTab(one, address)],
    ...(one.outcome.tags.length ? [["what-if", _("What if"), () => whatIfTab(one, address)]] : []),
    ["command", _("Command"), () => command],
  ];
  const actions = element("div.buttons", putLive,
    download("sensor", _("Download the sensor"), one.setup.plant ? `${one.fitted}.zip` : one.fitted),
    download("report", _("Download the report"), `${one.name}.html`), again, remove);
  return { update, element: element("section.panel.try", element("div.title", title, actions), news, live, tabbed(tabs)) };
}

// Each tab is made when it is first opened, and is then kept.
function tabbed(tabs) {
  const bar = element("div.tabs"), holder = element("div"), made = new Map();
  const open = (name, make) => {
    if (!made.has(name)) made.set(name, holder.appendChild(make()));
    for (const [other, tab] of made) tab.hidden = other !== name;
    for (const button of bar.children) button.setAttribute("aria-pressed", button.dataset.tab === name);
  };
  fill(bar, tabs.map(([name, title, make]) => element("button", { "data-tab": name, onclick: () => open(name, make) }, title)));
  open(tabs[0][0], tabs[0][2]);
  return [bar, holder];
}

function reportTab(address) {
  const tab = element("div", busy(_("Opening the report")));
  fetchFile(`${address}/report`).then((file) => file.text()).then((report) => {
    const frame = element("iframe.report", { src: "workbench/report-frame", title: _("Report") });
    frame.addEventListener("load", () => frame.contentWindow.postMessage(report, "*"), { once: true });
    fill(tab, frame);
  }, (error) => fill(tab, faultOf(error)));
  return tab;
}

// The frame is as tall as its report, so that the page has one scroll bar.
addEventListener("message", (event) => {
  const frame = document.querySelector("iframe.report");
  if (event.source === frame?.contentWindow && event.data.height) frame.style.height = `${Number(event.data.height) + 2}px`;
});
