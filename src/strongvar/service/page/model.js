// The last step: a model's figures and report, and the ways to use it.

import { call, download, get, remove } from "./api.js";
import { bar, button, card, count, figure, h, heading, hint, METHODS, notices, percent, table, when } from "./dom.js";
import { downloadsTab } from "./downloads.js";
import { monitorTab } from "./monitor.js";
import { recordTab } from "./record.js";

const TABS = {
  overview: ["Overview", overviewTab],
  report: ["Report", reportTab],
  record: ["Try a record", recordTab],
  downloads: ["Scores and exports", downloadsTab],
  monitor: ["Drift and refit", monitorTab],
};

export async function modelView(id, tab) {
  const path = `/models/${id}`;
  const model = await get(path);
  const current = Object.hasOwn(TABS, tab) ? tab : "overview";
  const links = Object.entries(TABS).map(([key, [title]]) => h(key === current ? "a.current" : "a", { href: `#${path}/${key}` }, title));
  const summary = `${METHODS[model.kind][0]} for ${model.settings.target}, version ${model.version}, from ${count(model.rows, "row")}, ${when(model.created)}`;
  const question = "Delete this version? Programs that call it will fail.";
  return [heading(model.name, summary, button("Delete", () => remove(path, question))), h("nav.tabs", {}, links), await TABS[current][1](model, path)];
}

function overviewTab({ metrics, variables, note, notices: warnings }) {
  const parts = Object.entries(metrics);
  const names = Object.keys(parts[0]?.[1] ?? {});
  const largest = Math.max(...variables.map((variable) => variable.importance));
  const rows = variables.map(({ formula, importance }) => [h("code", {}, formula), percent(importance), bar(importance, largest)]);
  const figures = parts.map(([part, values]) => [h("b", {}, part), ...names.map((name) => figure(values[name]))]);
  return [
    notices(warnings),
    card("How well it predicts", table(["", ...names.map((name) => `#${name}`)], figures), hint(note)),
    card(count(variables.length, "variable"), rows.length ? table(["Formula", "#Importance", ""], rows) : hint("No column predicts this target better than chance.")),
  ];
}

async function reportTab(model, path) {
  const src = URL.createObjectURL(await (await call("GET", `${path}/report`)).blob());
  addEventListener("hashchange", () => URL.revokeObjectURL(src), { once: true });
  return [
    h("div.spread", {}, hint("One file that needs no server, to pass on to a validator."), button("Download the report", () => download(`${path}/report`))),
    // No script can run in it. With an origin of its own, it could not follow its links to its own sections.
    h("iframe", { sandbox: "allow-same-origin", title: "Report", src }),
  ];
}
