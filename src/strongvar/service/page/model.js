// The last step: a model's figures and report, and the ways to change and use it.

import { download, get, go, remove, send } from "./api.js";
import { compareTab } from "./compare.js";
import { cutoffTab } from "./cutoff.js";
import { documentCard } from "./document.js";
import { downloadsTab } from "./downloads.js";
import { editTab } from "./edit.js";
import { fairnessTab } from "./fairness.js";
import { count, figure, percent, when } from "./format.js";
import { gradesTab } from "./grades.js";
import { datasetLink } from "./lists.js";
import { monitorTab } from "./monitor.js";
import { reasonsTab } from "./reasons.js";
import { recordTab } from "./record.js";
import { fetchPage, fileStem, frame } from "./reviews.js";
import { bar, button, card, h, heading, hint, notices, table } from "./ui.js";
import { costTable, parentLink, versionsCard } from "./versions.js";
import { METHODS, plain } from "./words.js";

const binary = (model) => model.outcome.classes.length === 2;
// A tab is a view. It gets the model, its path, all datasets, and the model's versions from the first on.
const TABS = {
  overview: ["Overview", overviewTab],
  report: ["Report", reportTab],
  edit: ["Edit", editTab],
  reasons: ["Reasons", reasonsTab, binary],
  grades: ["Grades", gradesTab, binary],
  cutoff: ["Cut-off", cutoffTab, binary],
  compare: ["Compare", compareTab],
  fairness: ["Fairness", fairnessTab],
  record: ["Try a record", recordTab],
  downloads: ["Scores and exports", downloadsTab],
  monitor: ["Drift and refit", monitorTab],
};

export async function modelView(id, tab) {
  const path = `/models/${id}`;
  const [model, datasets, models] = await Promise.all([get(path), get("/datasets"), get("/models")]);
  const family = models.filter((other) => other.family === model.family);
  const tabs = Object.entries(TABS).filter(([, [, , suits]]) => !suits || suits(model));
  const [current, [, view]] = tabs.find(([key]) => key === tab) ?? tabs[0];

  async function rename() {
    const name = prompt("A name for this model and all its versions", model.name);
    if (name !== null) await send("PATCH", path, { name }).then(() => go(`${path}/${current}`));
  }

  const content = await view({ model, path, datasets, family, models }).catch((error) => () => notices([error.message]));
  return () => {
    const links = tabs.map(([key, [title]]) => h(key === current ? "a.current" : "a", { href: `#${path}/${key}`, "aria-current": key === current ? "page" : undefined }, title));
    const summary = [
      `${METHODS[model.kind][0]} for ${model.settings.target}, version ${model.version}, from ${count(model.rows, "row")} of `,
      datasetLink(model.dataset, datasets),
      `, ${when(model.created)}`,
      model.parent && [". Made from ", parentLink(model, family)],
    ];
    return [
      heading(model.name, summary, button("Rename", rename), button("Delete", () => remove(path, "Delete this version? Programs that call it will fail."))),
      h("nav.tabs", { "aria-label": "This model" }, links),
      content(),
    ];
  };
}

function metricsTable(metrics) {
  const parts = Object.entries(metrics);
  const names = Object.keys(parts[0]?.[1] ?? {});
  return table(["", ...names.map((name) => `#${name}`)], parts.map(([part, values]) => [h("b", {}, part), ...names.map((name) => figure(values[name]))]));
}

async function overviewTab({ model, family, datasets }) {
  const { kind, metrics, earlier_metrics: earlier, variables, note, flags, edits, cutoff, before_refit: before, notices: warnings } = model;
  const largest = Math.max(...variables.map((variable) => variable.importance));
  const row = ({ formula, title, importance }) => [h("code", {}, title ?? formula), percent(importance), bar(importance, largest)];
  const approves = kind === "scorecard" ? `It approves from ${cutoff} points.` : `It approves up to a probability of ${cutoff}.`;
  return () => [
    flags.length > 0 && card("Red flags", notices(flags)),
    notices(warnings),
    card("How well it predicts", metricsTable({ ...metrics, ...earlier }), hint(plain(note)), cutoff !== null && h("p", {}, approves)),
    before && !metrics.new && card("Before this refit", metricsTable({ "the last version, on the further rows": before })),
    card(count(variables.length, "variable"), variables.length ? table(["Formula", "#Importance", ""], variables.map(row)) : hint("No column predicts this target better than chance.")),
    edits.length > 0 && card("Changes since the fit", costTable(edits)),
    family.length > 1 && versionsCard(model, family, datasets),
  ];
}

async function reportTab(given) {
  const { model, path } = given;
  const [report, word] = await Promise.all([fetchPage(`${path}/report`, { titled: true }), documentCard(given)]);
  const keep = () => download(`${path}/report`, { titled: true }, `${fileStem(model)} report`);
  return () => [word(), h("div.spread", {}, hint("One file that needs no server, to pass on to a validator."), button("Download the report", keep)), frame("Report", report)];
}
