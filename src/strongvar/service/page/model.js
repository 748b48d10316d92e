// The last step: a model's figures and report, and the ways to change and use it.

import { download, get, go, remove, send } from "./api.js";
import { compareTab } from "./compare.js";
import { cutoffTab } from "./cutoff.js";
import { bar, button, card, count, figure, h, heading, hint, notices, percent, table, when } from "./dom.js";
import { downloadsTab } from "./downloads.js";
import { costTable, editTab } from "./edit.js";
import { fairnessTab } from "./fairness.js";
import { datasetLink } from "./lists.js";
import { monitorTab } from "./monitor.js";
import { reasonsTab } from "./reasons.js";
import { recordTab } from "./record.js";
import { fileStem, framed } from "./reviews.js";
import { METHODS } from "./words.js";

const binary = (model) => model.outcome.classes.length === 2;
const TABS = {
  overview: ["Overview", overviewTab],
  report: ["Report", reportTab],
  edit: ["Edit", editTab],
  reasons: ["Reasons", reasonsTab, binary],
  cutoff: ["Cut-off", cutoffTab, binary],
  compare: ["Compare", compareTab],
  fairness: ["Fairness", fairnessTab],
  record: ["Try a record", recordTab],
  downloads: ["Scores and exports", downloadsTab],
  monitor: ["Drift and refit", monitorTab],
};

export async function modelView(id, tab) {
  const path = `/models/${id}`;
  const [model, datasets] = await Promise.all([get(path), get("/datasets")]);
  const tabs = Object.entries(TABS).filter(([, [, , suits]]) => !suits || suits(model));
  const [current, [, view]] = tabs.find(([key]) => key === tab) ?? tabs[0];
  const links = tabs.map(([key, [title]]) => h(key === current ? "a.current" : "a", { href: `#${path}/${key}`, "aria-current": key === current && "page" }, title));
  const summary = [
    `${METHODS[model.kind][0]} for ${model.settings.target}, version ${model.version}, from ${count(model.rows, "row")} of `,
    datasetLink(model.dataset, datasets),
    `, ${when(model.created)}`,
  ];
  const rename = button("Rename", async () => {
    const name = prompt("A name for this model and all its versions", model.name);
    if (name !== null) await send("PATCH", path, { name }).then(() => go(`${path}/${current}`));
  });
  const actions = [rename, button("Delete", () => remove(path, "Delete this version? Programs that call it will fail."))];
  const content = await Promise.resolve(view(model, path, datasets)).catch((error) => notices([error.message]));
  return [heading(model.name, summary, actions), h("nav.tabs", { "aria-label": "This model" }, links), content];
}

export function metricsTable(metrics) {
  const parts = Object.entries(metrics);
  const names = Object.keys(parts[0]?.[1] ?? {});
  return table(["", ...names.map((name) => `#${name}`)], parts.map(([part, values]) => [h("b", {}, part), ...names.map((name) => figure(values[name]))]));
}

function overviewTab({ kind, metrics, earlier_metrics: earlier, variables, note, flags, edits, cutoff, before_refit: before, notices: warnings }) {
  const largest = Math.max(...variables.map((variable) => variable.importance));
  const rows = variables.map(({ formula, title, importance }) => [h("code", {}, title ?? formula), percent(importance), bar(importance, largest)]);
  const approves = cutoff !== null && h("p", {}, kind === "scorecard" ? `It approves from ${cutoff} points.` : `It approves up to a probability of ${cutoff}.`);
  return [
    flags.length > 0 && card("Red flags", notices(flags)),
    notices(warnings),
    card("How well it predicts", metricsTable({ ...metrics, ...earlier }), hint(note.replaceAll("`", "")), approves),
    before && !metrics.new && card("Before this refit", metricsTable({ "the last version, on the further rows": before })),
    card(count(variables.length, "variable"), rows.length ? table(["Formula", "#Importance", ""], rows) : hint("No column predicts this target better than chance.")),
    edits.length > 0 && card("Changes since the fit", costTable(edits)),
  ];
}

async function reportTab(model, path) {
  const keep = button("Download the report", () => download(`${path}/report`, {}, `${fileStem(model)} report`));
  return [h("div.spread", {}, hint("One file that needs no server, to pass on to a validator."), keep), (await framed("Report", `${path}/report`)).frame];
}
