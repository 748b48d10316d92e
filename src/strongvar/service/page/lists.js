// Everything in the store: the latest on the shelf, and all of a kind in a view of its own.

import { get, go } from "./api.js";
import { button, card, count, figure, fill, h, heading, hint, table, when } from "./dom.js";
import { headline, METHODS, titleOf } from "./words.js";

const SHELVES = {
  jobs: ["Jobs", (job) => `${METHODS[job.kind][0]}, ${job.state}`],
  models: ["Models", (model) => [`Version ${model.version}`, headline(model)].filter(Boolean).join(", ")],
  datasets: ["Datasets", (dataset) => count(dataset.rows, "row")],
  selections: ["Selections", (chosen) => `${METHODS[chosen.kind][0]}, ${count(chosen.selected.length, "column")}`],
};
const MOST_SHELVED = 4;

let shelved = "";

const latest = async (kind) => (await get(`/${kind}`)).filter((record) => record.state !== "done").reverse();

export async function shelve() {
  const sections = await Promise.all(Object.entries(SHELVES).map(async ([kind, [title, describe]]) => {
    const records = await latest(kind);
    const links = records.slice(0, MOST_SHELVED).map((record) => {
      const href = `#/${kind}/${record.id}`;
      const details = [h("small", {}, describe(record)), h("small", {}, when(record.created))];
      return h(location.hash.startsWith(href) ? "a.current" : "a", { href, title: record.name }, h("span", {}, record.name), details);
    });
    return links.length > 0 && h("section", {}, h("h2", {}, h("a", { href: `#/${kind}` }, `All ${title.toLowerCase()} (${records.length})`)), links);
  }));
  // Left alone while nothing changes, so that a link keeps the keyboard's focus.
  const now = sections.map((section) => section.outerHTML).join();
  if (now !== shelved) fill(document.getElementById("shelf"), sections);
  shelved = now;
}

export const datasetLink = (id, datasets) => {
  const dataset = datasets.find((other) => other.id === id);
  return dataset ? h("a", { href: `#/datasets/${id}` }, dataset.name) : "a deleted dataset";
};

export async function listView(kind) {
  const [[title, describe], records] = [SHELVES[kind], await latest(kind)];
  if (!records.length) return heading(title, "There are none yet.");
  if (kind === "models") return modelList(records, await get("/datasets"));
  const rows = records.map((record) => [h("a", { href: `#/${kind}/${record.id}` }, record.name), describe(record), when(record.created)]);
  return [heading(title, "The latest first."), card(null, table(["Name", "", "Made"], rows))];
}

function modelList(models, datasets) {
  const boxes = models.map((model) => h("input", { type: "checkbox", value: model.id, "aria-label": `Compare ${titleOf(model)}` }));
  const rows = models.map((model, at) => [
    boxes[at],
    [h("a", { href: `#/models/${model.id}` }, model.name), h("small", {}, `${METHODS[model.kind][0]} for ${model.settings.target}`)],
    figure(model.version),
    headline(model),
    datasetLink(model.dataset, datasets),
    when(model.created),
  ]);
  const compare = button("Compare", () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    if (chosen.length !== 2) throw new Error("Tick two models to compare.");
    go(`/compare/${chosen.join("/")}`);
  }, "primary");
  return [
    heading("Models", "Every version, the latest first.", compare),
    card(null, table(["", "Name", "#Version", "#On unseen rows", "Dataset", "Made"], rows), hint("Tick two to see them side by side.")),
  ];
}
