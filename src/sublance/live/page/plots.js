// Charts that can be zoomed and pointed at. Plotly is large, so it loads when the first is drawn.

import { element } from "./dom.js";

let loading;

function plotly() {
  loading ??= new Promise((loaded, failed) => {
    const src = new URL("plotly.min.js", import.meta.url);
    document.head.append(element("script", { src, onload: () => loaded(window.Plotly), onerror: failed }));
  });
  return loading;
}

// Plotly reads markup in every text, and templates in those that it shows under the pointer.
export const asText = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Times are in digits, which read the same in every language.
export const TIME_AXIS = {
  type: "date",
  hoverformat: "%Y-%m-%d %H:%M:%S",
  tickformatstops: [
    { dtickrange: [null, 59_999], value: "%H:%M:%S\n%Y-%m-%d" },
    { dtickrange: [60_000, 86_399_999], value: "%H:%M\n%Y-%m-%d" },
    { dtickrange: [86_400_000, null], value: "%Y-%m-%d" },
  ],
};

// Draws a chart in `holder`, or brings the one there up to date.
export async function plot(holder, data, layout, config = {}) {
  const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true, exponentformat: "none" };
  const whole = {
    font: { family: getComputedStyle(holder).fontFamily, size: 13, color: colour("faint") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { l: 10, r: 12, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("ink") } },
    // On a touch screen a swipe must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  return (await plotly()).react(holder, data, whole, { responsive: true, displayModeBar: false, showTips: false, ...config });
}
