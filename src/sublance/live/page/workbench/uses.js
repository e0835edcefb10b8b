// What a fitted sensor can be asked: the estimates of a new file, and what a change would do.

import { element, fill, oneAtATime, saveAs, table } from "../dom.js";
import { asText, colour, plot, TIME_AXIS } from "../plots.js";
import { ask } from "../service.js";
import { _, ngettext } from "../words.js";
import { choice } from "./fields.js";
import { busy, cell, commandBox, count, dropZone, faultOf, fetchFile, notesOf, upload } from "./parts.js";
import { askPatiently } from "./state.js";

function bandAndLine(x, middle, low, high, name) {
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  return [
    { ...edge, y: high, showlegend: false },
    { ...edge, y: low, name: _("90 % band"), fill: "tonexty", fillcolor: `${colour("line")}2a` },
    { x, y: middle, name, mode: x.length > 200 ? "lines" : "lines+markers", line: { color: colour("line") }, yhoverformat: ".4~r" },
  ];
}

export function estimatesTab(one, address) {
  const offered = element("div.buttons"), result = element("div.tab");
  const format = element("select", { "aria-label": _("Kind of file") }, new Option(_("Excel workbook"), "xlsx"), new Option("CSV", "csv"));
  const explain = element("input", { type: "checkbox", id: "explain" });
  const folder = ask("workbench/files");

  async function estimate(getFiles) {
    fill(result, busy(_("Estimating")));
    try {
      const asked = { files: await getFiles(), format: format.value, explain: explain.checked };
      show(await askPatiently(`${address}/estimates`, { body: asked }), asked.format);
    } catch (error) {
      fill(result, faultOf(error));
    }
  }

  function show(found, format) {
    const chart = element("div.chart");
    const save = oneAtATime(async () => saveAs(await fetchFile(`${address}/estimates`, { format }), `${one.name}-estimates.${format}`));
    fill(result,
      element("div.title",
        element("div.buttons", element("b", ngettext("{count} row", "{count} rows", found.rows)),
          found.statuses.map(([status, rows]) => element(status === "ok" ? "span.tag" : "span.tag.odd", `${status}: ${count(rows)}`))),
        element("button.primary", { id: "estimates", onclick: save }, _("Download the estimates"))),
      notesOf(found.notes), chart,
      found.rows > found.last_rows.length && element("p.faint", _("These are the last rows. The download has them all.")),
      table(found.columns, found.last_rows.map((row) => row.map(cell))), commandBox(found.command));
    const isTimed = /^\d{4}-\d\d-\d\dT/.test(found.x[0]);
    const x = found.x.map((label) => (typeof label === "string" && !isTimed ? asText(label) : label));
    plot(chart, bandAndLine(x, found.estimate, found.low, found.high, _("Estimate")), {
      xaxis: { ...(isTimed && TIME_AXIS), title: { text: asText(found.columns[0]) } },
      yaxis: { title: { text: asText(found.target) } },
    });
  }

  const take = (files) => estimate(async () => {
    const names = [];
    for (const file of files) names.push(await upload(file, (await folder).most_bytes));
    return names;
  });
  folder.then(({ files }) => {
    const others = files.map((file) => file.name).filter((name) => !one.setup.files.includes(name));
    const chooser = choice(others, "", _("Or one from the work folder"), (name) => name && estimate(() => [name]));
    chooser.setAttribute("aria-label", _("Or one from the work folder"));
    chooser.id = "kept-file";
    if (others.length) offered.append(chooser);
  }, (error) => fill(result, faultOf(error)));
  fill(offered, format, one.outcome.tags.length > 0 && element("label.inline", explain, _("Say what each estimate is due to")));
  return element("div.tab", offered,
    dropZone(_("Drop the new rows here, or choose them"), _("The same tables as in the fit. The sensor itself stays as it is."), take), result);
}

export function whatIfTab(one, address) {
  const tag = choice(one.outcome.tags, one.outcome.tags[0], null, () => {});
  const size = element("input", { id: "change", required: true, placeholder: "+3, -5%", autocomplete: "off" });
  const result = element("div.tab");
  const onsubmit = oneAtATime(async () => {
    fill(result, busy(_("Looking through the history")));
    try {
      const found = await askPatiently(`${address}/what-if`, { body: { [tag.value]: size.value } });
      const chart = found.response.length > 1 && element("div.chart");
      fill(result, found.sentences.map((sentence) => element("p", sentence)), chart, commandBox(found.command));
      const column = (name) => found.response.map((row) => row[name]);
      if (chart) {
        plot(chart, bandAndLine(column("rows"), column("change"), column("low"), column("high"), _("Response")), {
          xaxis: { title: { text: _("Rows after the change") } },
          yaxis: { title: { text: asText(_("Change of {target}", { target: found.target })) }, zeroline: true, zerolinecolor: colour("edge") },
        });
      }
    } catch (error) {
      fill(result, faultOf(error));
    }
  });
  return element("div.tab",
    element("form.buttons.what-if", { onsubmit },
      element("label", _("Tag"), tag), element("label", _("Lasting change"), size), element("button.primary", _("Show the response"))),
    result);
}
