// The control-room page. Whatever comes from the plant is set as text, never as markup.
"use strict";

const REFRESH_MS = 2000, PATIENCE_MS = 8000;
const find = (selector, within = document) => within.querySelector(selector);
const cards = new Map();
const labForm = find("#lab");

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (localStorage.token) headers.Authorization = `Bearer ${localStorage.token}`;
  const options = { headers, signal: AbortSignal.timeout(PATIENCE_MS) };
  const reply = await fetch(path, body ? { ...options, method: "POST", body: JSON.stringify(body) } : options);
  find("#login").hidden = reply.status !== 401;
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail ?? content.status);
  return content;
}

const address = (name, part = "", group = "") =>
  `v1/sensors/${encodeURIComponent(name)}${part}${group ? `?group=${encodeURIComponent(group)}` : ""}`;
const shortTime = (time) =>
  (/[+-]\d\d:\d\d$/.test(time) ? new Date(time).toLocaleString("sv") : time.replace("T", " ")).slice(0, 16);

// As many decimals as show the band's width to two figures.
function writer(width) {
  const decimals = width > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(width)), 0), 12) : 3;
  return (value) => value.toFixed(decimals);
}

function cardOf(name) {
  if (!cards.has(name)) {
    const card = find("#card").content.firstElementChild.cloneNode(true);
    find("h2", card).textContent = card.dataset.name = name;
    find("button", card).onclick = () => openForm(card);
    find("select", card).onchange = refresh;
    cards.set(name, card);
  }
  return cards.get(name);
}

function show(card, state) {
  const set = (selector, text) => (find(selector, card).textContent = text);
  const { latest, recent } = (card.state = state);
  const write = writer(state.estimate === null ? latest?.high - latest?.low : state.high - state.low);
  const faults = new Set([state.reason, ...Object.values(state.links)].filter(Boolean));
  const bad = ["stale", "no-link"].includes(state.status) || recent.drift;
  const warned = faults.size || state.status !== "ok" || state.outputs?.warning || state.outputs?.rich;
  card.className = bad ? "bad" : warned ? "warn" : "";
  set(".status", state.status === "ok" && recent.drift ? "drift" : state.status.replaceAll("-", " "));
  set(".what", [
    state.target + (state.unit && !state.target.includes(state.unit) ? ` (${state.unit})` : "") + (state.ahead ? `, ${state.ahead} ahead` : ""),
    latest?.group && `${state.group_column} ${latest.group}`,
    latest && `reading of ${shortTime(latest.time)}`,
  ].filter(Boolean).join(" · "));
  set(".estimate", state.estimate === null ? "—" : write(state.estimate));
  if (state.estimate !== null) set(".band", `${write(state.low)} to ${write(state.high)}`);
  else set(".band", latest?.estimate == null ? "" : `not current; it was ${write(latest.estimate)}`);
  showOutputs(find(".outputs", card), state.outputs ?? {});
  showWhy(card);
  find("button", card).hidden = !state.lab_value;
  set(".reason", [...faults].join("; "));
  set(".drift", recent.drift ? `Drift alarm: ${recent.drift}` : "");
  const error = writer(recent.rmse);
  set(".error", recent.n
    ? `Error ${error(recent.rmse)}, against ${error(recent.baseline_rmse)} for repeating the last result (RMSE of ${recent.n})`
    : "No lab result has been scored yet");
  const select = find("select", card), listed = JSON.stringify(state.groups);
  select.hidden = !state.groups.length;
  if (select.listed !== listed) {
    const chosen = select.value;
    select.replaceChildren(new Option("latest", ""), ...state.groups.map((g) => new Option(g, g, false, g === chosen)));
    select.listed = listed;
  }
}

// Outputs that are named alike, as F1_preset and F2_preset are, share a row of the table.
function showOutputs(table, outputs) {
  const rows = new Map(), owners = new Set();
  for (const [name, value] of Object.entries(outputs)) {
    const [owner, what] = name.includes("_") ? name.split(/_(.*)/) : ["", name];
    owners.add(owner);
    if (value !== "") rows.set(what, { ...rows.get(what), [owner]: value });
  }
  const shown = (value) =>
    typeof value === "number" ? Number(value.toFixed(3)) : { true: "yes", false: "no" }[value] ?? value ?? "—";
  const addRow = (heading, cells, tag) => {
    const row = table.insertRow();
    row.appendChild(document.createElement("th")).textContent = heading.replaceAll("_", " ");
    for (const cell of cells) row.appendChild(document.createElement(tag)).textContent = cell;
  };
  table.replaceChildren();
  if (owners.size > 1) addRow("", owners, "th");
  for (const [what, values] of rows) addRow(what, [...owners].map((owner) => shown(values[owner])), "td");
}

function draw(svg, points) {
  svg.replaceChildren();
  const add = (tag, attributes, text = "") => {
    const part = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) part.setAttribute(name, value);
    part.textContent = text;
  };
  // A suspect result is pinned to the edge, or one slip would flatten the whole chart.
  const values = points.flatMap((p) => [p.low, p.high, p.suspect ? null : p.lab]).filter((v) => v !== null);
  if (!values.length) return;
  const low = Math.min(...values), high = Math.max(...values), last = points.at(-1);
  const x = (p) => 72 + (520 * p.place) / Math.max(last.place, 1);
  const y = (value) => 178 - 166 * Math.min(Math.max((value - low) / (high - low || 1), 0), 1);
  for (const value of [low, (low + high) / 2, high]) {
    add("path", { class: "grid", d: `M72 ${y(value)}H592` });
    add("text", { x: 66, y: y(value) + 5, "text-anchor": "end" }, writer(high - low)(value));
  }
  add("text", { x: 72, y: 205 }, shortTime(points[0].time));
  add("text", { x: 592, y: 205, "text-anchor": "end" }, shortTime(last.time));
  const stretches = [[]];
  for (const p of points) p.estimate === null ? stretches.push([]) : stretches.at(-1).push(p);
  for (const stretch of stretches) {
    const edge = (key) => stretch.map((p) => `${x(p)},${y(p[key])}`);
    add("polygon", { class: "area", points: [...edge("high"), ...edge("low").reverse()].join(" ") });
    add("polyline", { class: "line", points: edge("estimate").join(" ") });
  }
  for (const p of points.filter((p) => p.lab !== null)) {
    if (p.suspect) add("path", { class: "suspect", d: `M${x(p) - 6} ${y(p.lab) - 6}l12 12m0 -12l-12 12` });
    else add("circle", { class: "lab", cx: x(p), cy: y(p.lab), r: 3.5 });
  }
}

async function chart(card) {
  const { top, bottom } = card.getBoundingClientRect(), group = find("select", card).value;
  const mark = `${card.state.revision} ${card.state.readings} ${group}`;
  if (card.drawn === mark || bottom < 0 || top > 2 * innerHeight) return;
  draw(find("svg", card), await ask(address(card.dataset.name, "/trend", group)));
  card.why = await ask(address(card.dataset.name, "/why", group));
  showWhy(card);
  card.drawn = mark;
}

// The few largest parts of the move. Like the estimate, they are not shown once it is old.
function showWhy(card) {
  const { state, why } = card, write = writer(state.high - state.low);
  const signed = (value) => (value < 0 ? "−" : "+") + write(Math.abs(value));
  const moves = state.estimate === null ? [] : (why?.moves ?? []).filter((move) => Number(write(move.change)));
  const parts = moves.slice(0, 3).map((move) => `${move.driver} ${signed(move.change)}`);
  find(".why", card).textContent = parts.length ? `${signed(why.change)} since the last sample: ${parts.join(", ")}` : "";
}

function announce(fault) {
  find("#fault").hidden = !fault;
  find("#fault").textContent = fault;
}

async function refresh() {
  try {
    const states = await ask("v1/sensors"), main = find("main");
    for (const [place, state] of states.entries()) {
      const card = cardOf(state.name), group = find("select", card).value;
      show(card, group ? await ask(address(state.name, "", group)) : state);
      if (main.children[place] !== card) main.insertBefore(card, main.children[place] ?? null);
    }
    while (main.children.length > states.length) main.lastChild.remove();
    const troubled = main.querySelectorAll(".bad, .warn").length;
    find("#summary").textContent = troubled ? `${troubled} of ${states.length} to look at` : "all ok";
    find("#simulated").hidden = !states.some((state) => state.simulated);
    find("#clock").textContent = new Date().toLocaleTimeString("sv");
    await Promise.all([...main.children].map(chart));
    announce((await fetch("health", { signal: AbortSignal.timeout(PATIENCE_MS) })).ok ? "" : "The journal cannot be written: no event is being taken.");
  } catch (error) {
    announce(find("#login").hidden ? "No answer from the service. Nothing here is current." : "");
    find("#summary").textContent = "";
    for (const card of cards.values()) {
      if (card.state) show(card, { ...card.state, estimate: null, outputs: {}, status: "no-link", reason: "" });
    }
  }
}

async function openForm(card) {
  const { name, lab_value, lab_columns, group_column, latest } = card.state;
  labForm.reset();
  Object.assign(labForm, { sensor: name, ids: new Set(), sampled: group_column ? { [group_column]: latest?.group } : {} });
  find("h2", labForm).textContent = name;
  find("#target").textContent = lab_value;
  find("#others").replaceChildren(...lab_columns.map((column) => {
    const label = document.createElement("label"), input = document.createElement("input");
    Object.assign(input, { inputMode: "decimal", column });
    label.append(`${column} (optional)`, input);
    return label;
  }));
  find("dialog").showModal();
  const rows = (await ask(address(name, "/history"))).reverse();
  labForm.ids = new Set(rows.map((row) => row.id));
  find("#samples").replaceChildren(...rows.map((row) =>
    new Option(`${shortTime(row.time)}, ${row.lab === null ? "no result" : `result ${row.lab}`}`, row.id)));
}

function typedNumber(input) {
  const text = input.value.trim().replace(",", ".");
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i.test(text)) throw new Error(`"${input.value}" is not a number.`);
  return Number(text);
}

labForm.onsubmit = async (event) => {
  event.preventDefault();
  const output = find("output"), sample = labForm.sample.value.trim();
  output.value = "";
  try {
    const others = [...labForm.querySelectorAll("#others input")].filter((input) => input.value.trim());
    const timed = !labForm.ids.has(sample) && /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?$/.test(sample);
    const reply = await ask(address(labForm.sensor, "/labs"), {
      [timed ? "sample_time" : "id"]: sample,
      value: event.submitter.value === "withdraw" ? null : typedNumber(labForm.result),
      values: { ...(timed && labForm.sampled), ...Object.fromEntries(others.map((i) => [i.column, typedNumber(i)])) },
    });
    output.value = `${reply.outcome[0].toUpperCase()}${reply.outcome.slice(1)}. ${reply.reason}`;
    refresh();
  } catch (error) {
    output.value = `Not confirmed. ${error.message}`;
  }
};
find("#close").onclick = () => find("dialog").close();
find("#login").onsubmit = (event) => {
  event.preventDefault();
  localStorage.token = event.target.token.value.trim();
  refresh();
};

(async () => {
  for (;;) {
    await refresh();
    document.body.dataset.drawn = "yes";
    await new Promise((next) => setTimeout(next, REFRESH_MS));
  }
})();
