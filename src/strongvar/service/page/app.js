// Shows the view that the address names, beside the latest of everything in the store.

import { get, go, keepToken, TokenNeeded } from "./api.js";
import { compareView } from "./compare.js";
import { datasetView } from "./dataset.js";
import { alertWith, card, field, fill, h, heading, table } from "./dom.js";
import { jobView } from "./job.js";
import { listView, shelve } from "./lists.js";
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
  compare: [compareView],
  api: [apiView],
};
const LISTED = ["datasets", "jobs", "models", "selections"];
const SHELF_MILLISECONDS = 3000;
const main = document.querySelector("main");

let shown = 0;

async function show() {
  const turn = ++shown;
  const [, kind = "", ...rest] = location.hash.split("/").map(encodeURIComponent);
  const listing = LISTED.includes(kind) && !rest[0];
  const [view, step] = listing ? [() => listView(kind)] : Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : VIEWS[""];
  alertWith(null);
  main.setAttribute("aria-busy", "true");
  let content;
  try {
    [content] = await Promise.all([view(...rest), shelve()]);
  } catch (error) {
    if (error instanceof TokenNeeded) content = tokenView();
    else if (turn === shown) alertWith(error.message);
  }
  if (turn !== shown) return;
  const steps = STEPS.map((text, at) => h(at === step ? "li.current" : at < step ? "li.passed" : "li", {}, text));
  const onTab = document.activeElement.closest(".tabs");
  fill(document.getElementById("steps"), step !== undefined && steps);
  fill(main, content);
  main.removeAttribute("aria-busy");
  if (turn > 1) ((onTab && main.querySelector(".tabs .current")) || main).focus();
  scrollTo(0, 0);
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

document.getElementById("skip").onclick = () => main.focus();
addEventListener("hashchange", show);
// A file that misses the drop zone must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
setInterval(() => document.hidden || shelve().catch(() => {}), SHELF_MILLISECONDS);
show();
