// Every sensor as a card, worst first. As many as can still be read are fitted on the screen.

import { element } from "../dom.js";
import { ask } from "../service.js";
import { _ } from "../words.js";
import { arrange } from "./arrange.js";
import { cardFor } from "./card.js";

// Sizes are in rem.
const NARROW = 44, GAP = 0.7;
const SMALLEST = { width: 14, height: 5.8 }, LARGEST = { width: 52, height: 34 };
const HEIGHT_ON_A_PHONE = 21, HEIGHT_FOR_A_CHART = 13, WIDTH_FOR_HEIGHT = 1.35;
const MANY = 12;

// The columns and the cards' height that show `count` of them largest in this space.
function gridFor(count, width, height) {
  if (width < NARROW) return { columns: 1, height: count > MANY ? SMALLEST.height : HEIGHT_ON_A_PHONE };
  const most = Math.floor((width + GAP) / (SMALLEST.width + GAP));
  let best = { columns: most, height: SMALLEST.height, size: SMALLEST.height };
  for (let columns = 1; columns <= Math.min(most, count); columns++) {
    const tallest = Math.min((height + GAP) / Math.ceil(count / columns) - GAP, LARGEST.height);
    const size = Math.min(tallest, ((width + GAP) / columns - GAP) / WIDTH_FOR_HEIGHT);
    if (size >= best.size) best = { columns, height: tallest, size };
  }
  return best;
}

export function overviewScreen() {
  const cards = new Map(), inView = new Set();
  let states = [], left = {}, hasCharts = false, isFetchingDetails = false;
  const summary = element("b", { id: "summary", hidden: true });
  const search = element("input", { type: "search", hidden: true, placeholder: _("Find a sensor"), "aria-label": _("Find a sensor"), oninput: layOut });
  const grid = element("div.cards"), nothing = element("p.nothing");
  const screen = element("div.overview", search, grid, nothing);

  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) inView[isIntersecting ? "add" : "delete"](target.dataset.name);
    showDetails();
  }, { rootMargin: "50% 0px" });
  new ResizeObserver(layOut).observe(document.documentElement);
  addEventListener("resize", layOut);

  function layOut() {
    if (!screen.isConnected) return;
    const wanted = search.value.trim().toLowerCase();
    const found = states.filter((state) => state.name.toLowerCase().includes(wanted));
    arrange(grid, found.map((state) => cards.get(state.name).element));
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const room = (innerHeight - grid.getBoundingClientRect().top - scrollY) / rem - GAP - 0.1;
    const { columns, height } = gridFor(found.length, grid.clientWidth / rem, room);
    grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, ${LARGEST.width}rem))`;
    grid.style.gridAutoRows = `${height}rem`;
    hasCharts = height >= HEIGHT_FOR_A_CHART;
  }

  async function showDetails() {
    if (isFetchingDetails) return;
    isFetchingDetails = true;
    // A card that fails is tried again with the next refresh, which also says if the service is down.
    for (const name of inView) await cards.get(name)?.showDetail(hasCharts).catch(() => {});
    isFetchingDetails = false;
  }

  async function refresh() {
    states = await ask("v1/sensors");
    const names = new Set(states.map((state) => state.name));
    for (const [name, card] of cards) {
      if (!names.has(name) && cards.delete(name)) watcher.unobserve(card.element);
    }
    for (const state of states) {
      if (!cards.has(state.name)) watcher.observe(cards.set(state.name, cardFor(state.name)).get(state.name).element);
      cards.get(state.name).show(state);
    }
    const troubled = states.filter((state) => state.attention !== "none").length;
    summary.className = states[0]?.attention ?? "";
    summary.textContent = troubled ? _("To look at: {troubled} of {all}", { troubled, all: states.length }) : _("All is well");
    summary.hidden = !states.length || !screen.isConnected;
    nothing.textContent = states.length ? "" : _("No sensor is being served yet.");
    search.hidden = states.length <= MANY && !search.value;
    layOut();
    showDetails();
    return states;
  }

  function blank() {
    summary.hidden = true;
    for (const card of cards.values()) card.blank();
  }

  function leave() {
    summary.hidden = true;
    left = { scrollY, focused: document.activeElement };
  }

  // The cards are as old as the time spent elsewhere, so they stay hidden until they are fresh.
  async function refreshAndReveal() {
    try {
      return await refresh();
    } finally {
      if (screen.classList.contains("returning")) {
        screen.classList.remove("returning");
        scrollTo(0, left.scrollY ?? 0);
        left.focused?.focus({ preventScroll: true });
      }
    }
  }

  return { element: screen, summary, refresh: refreshAndReveal, blank, leave, enter: () => screen.classList.add("returning") };
}
