// Shows the view that the address names, beside the list of everything in the store.

import { get, go, keepToken, TokenNeeded } from "./api.js";
import { datasetView } from "./dataset.js";
import { alertWith, card, count, field, fill, h, heading, METHODS, table } from "./dom.js";
import { jobView } from "./job.js";
import { modelView } from "./model.js";
import { selectionView } from "./selection.js";
import { uploadView } from "./upload.js";

const STEPS = ["Add a table", "Check it, pick a method", "Run", "Use the result"];
const VIEWS = {
  "": [uploadView, 0],
  datasets: [datasetView, 1],
  jobs: [jobView, 2],
  models: [modelView, 3],
  selections: [selectionView, 3],
  api: [apiView],
};
const SHELVES = {
  datasets: ["Datasets", (dataset) => count(dataset.rows, "row")],
  jobs: ["Jobs", (job) => `${METHODS[job.kind][0]}, ${job.state}`],
  models: ["Models", (model) => `${METHODS[model.kind][0]}, version ${model.version}`],
  selections: ["Selections", (chosen) => `${METHODS[chosen.kind][0]}, ${count(chosen.selected.length, "column")}`],
};
const SHELF_MILLISECONDS = 3000;

let shown = 0;
let shelved = "";

async function show() {
  const turn = ++shown;
  const [, kind = "", id, tab] = location.hash.split("/");
  const [view, step] = Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : VIEWS[""];
  alertWith(null);
  let content;
  try {
    [content] = await Promise.all([view(encodeURIComponent(id), tab), shelve()]);
  } catch (error) {
    if (error instanceof TokenNeeded) content = tokenView();
    else if (turn === shown) alertWith(error.message);
  }
  if (turn !== shown) return;
  const steps = STEPS.map((text, at) => h(at === step ? "li.current" : at < step ? "li.passed" : "li", {}, text));
  fill(document.getElementById("steps"), step !== undefined && steps);
  fill(document.querySelector("main"), content);
  scrollTo(0, 0);
}

async function shelve() {
  const kinds = Object.keys(SHELVES);
  const lists = await Promise.all(kinds.map((kind) => get(`/${kind}`)));
  const sections = kinds.map((kind, at) => {
    const [title, describe] = SHELVES[kind];
    const links = lists[at].filter((record) => record.state !== "done").reverse().map((record) => {
      const href = `#/${kind}/${record.id}`;
      const tag = location.hash.startsWith(href) ? "a.current" : "a";
      return h(tag, { href, title: record.name }, h("span", {}, record.name), h("small", {}, describe(record)));
    });
    return links.length > 0 && h("section", {}, h("h2", {}, title), links);
  });
  // Left alone while nothing changes, so that a link keeps the keyboard's focus.
  const now = sections.map((section) => section.outerHTML).join();
  if (now !== shelved) fill(document.getElementById("shelf"), sections);
  shelved = now;
}

function tokenView() {
  if (sessionStorage.token) alertWith("That token is wrong.");
  const input = h("input", { type: "password", required: true, pattern: " *[!-~]+ *" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    go(location.hash.slice(1));
  };
  const help = "Whoever started the server has it. This tab remembers it until you close it.";
  return card("This service needs a token", h("form.narrow", { onsubmit }, field("Token", input, help), h("button.primary", {}, "Continue")));
}

async function apiView() {
  const { paths } = await get("/openapi.json");
  const rows = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary, description, parameters = [] }]) => [
      h("code.whole", {}, `${method.toUpperCase()} ${path}`),
      [h("b", {}, summary), h("small", {}, description?.replaceAll("`", ""))],
      parameters.filter((parameter) => parameter.in === "query").map((parameter) => parameter.name).join(", "),
    ]),
  );
  return [heading("HTTP API", "Programs can read all of this from /openapi.json."), card(null, table(["Request", "What it does", "Query"], rows))];
}

addEventListener("hashchange", show);
// A file that misses the drop zone must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
setInterval(() => document.hidden || shelve().catch(() => {}), SHELF_MILLISECONDS);
show();
