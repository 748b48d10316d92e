// Everything in the store: the latest on the shelf, and all of a kind in a view of its own.

import { get, go } from "./api.js";
import { count, figure, when } from "./format.js";
import { bind, redraw } from "./state.js";
import { button, card, check, h, heading, hint, table } from "./ui.js";
import { headline, lastChange, METHODS, titleAmong } from "./words.js";

export const SHELVES = {
  jobs: ["Jobs", (job) => `${METHODS[job.kind][0]}, ${job.state}`],
  models: ["Models", (model) => [`Version ${model.version}`, headline(model)].filter(Boolean).join(", ")],
  datasets: ["Datasets", (dataset) => count(dataset.rows, "row")],
  selections: ["Selections", (chosen) => `${METHODS[chosen.kind][0]}, ${count(chosen.selected.length, "column")}`],
};
const MOST_SHELVED = 4;

let shelved = [];

const latest = async (kind) => (await get(`/${kind}`)).filter((record) => record.state !== "done").reverse();

export async function shelve() {
  const now = await Promise.all(Object.keys(SHELVES).map(async (kind) => [kind, await latest(kind)]));
  if (JSON.stringify(now) !== JSON.stringify(shelved)) redraw((shelved = now));
}

export const shelf = () => shelved.map(([kind, records]) => {
  const [title, describe] = SHELVES[kind];
  const links = records.slice(0, MOST_SHELVED).map((record) => {
    const href = `#/${kind}/${record.id}`;
    const details = [h("small", {}, describe(record)), h("small", {}, when(record.created))];
    return h(location.hash.startsWith(href) ? "a.current" : "a", { key: href, href, title: record.name }, h("span", {}, record.name), details);
  });
  return links.length > 0 && h("section", {}, h("h2", {}, h("a", { href: `#/${kind}` }, `All ${title.toLowerCase()} (${records.length})`)), links);
});

export function datasetLink(id, datasets) {
  const dataset = datasets.find((other) => other.id === id);
  return dataset ? h("a", { href: `#/datasets/${id}` }, dataset.name) : "a deleted dataset";
}

// For a list to choose from, the latest first. Those of one name are told apart.
export function datasetChoices(datasets) {
  const alike = (name) => datasets.filter((other) => other.name === name);
  const told = (one) => `${one.name} (${alike(one.name).indexOf(one) + 1}: ${count(one.rows, "row")}, ${when(one.created)})`;
  return datasets.map((one) => [one.id, alike(one.name).length > 1 ? told(one) : one.name]).reverse();
}

export async function listView(kind) {
  const [[title, describe], records] = [SHELVES[kind], await latest(kind)];
  if (!records.length) return () => heading(title, "There are none yet.");
  if (kind === "models") return modelList(records, await get("/datasets"));
  const row = (record) => [h("a", { href: `#/${kind}/${record.id}` }, record.name), describe(record), when(record.created)];
  return () => [heading(title, "The latest first."), card(null, table(["Name", "", "Made"], records.map(row), "flowing"))];
}

function modelList(models, datasets) {
  const ticked = {};
  const row = (model) => [
    [
      check("", { ...bind(ticked, model.id), "aria-label": `Compare ${titleAmong(model, models)}` }),
      h("a", { href: `#/models/${model.id}` }, model.name),
      h("small", {}, `${METHODS[model.kind][0]} for ${model.settings.target}`),
      h("small", {}, lastChange(model, models)),
    ],
    figure(model.version),
    headline(model),
    datasetLink(model.dataset, datasets),
    when(model.created),
  ];

  function compare() {
    const chosen = models.map(({ id }) => id).filter((id) => ticked[id]);
    if (chosen.length !== 2) throw new Error("Tick two models to compare.");
    go(`/compare/${chosen.join("/")}`);
  }

  return () => [
    heading("Models", "Every version, the latest first.", button("Compare", compare, "primary")),
    card(null, table(["Name", "#Version", "On unseen rows", "Dataset", "Made"], models.map(row), "flowing"), hint("Tick two to see them side by side.")),
  ];
}
