// Shows the view that the address names, beside the latest of everything in the store.

import { get, go, keepToken, TokenNeeded } from "./api.js";
import { compareView } from "./compare.js";
import { datasetView } from "./dataset.js";
import { jobView } from "./job.js";
import { listView, shelf, shelve, SHELVES } from "./lists.js";
import { modelView } from "./model.js";
import { outcomesView } from "./outcomes.js";
import { screenView } from "./screen.js";
import { selectionView } from "./selection.js";
import { alertWith, bind, leaveView, mount, redraw, screen } from "./state.js";
import { card, field, form, h, heading, input, table } from "./ui.js";
import { uploadView } from "./upload.js";

const STEPS = ["Add a table", "Check it, pick a method", "Run", "Use the result"];
const VIEWS = {
  "": [uploadView, 0],
  datasets: [datasetView, 1],
  outcomes: [outcomesView, 1],
  screens: [screenView, 1],
  jobs: [jobView, 2],
  models: [modelView, 3],
  selections: [selectionView, 3],
  compare: [compareView],
  api: [apiView],
};
const SHELF_MILLISECONDS = 3000;

// Each change of the address is a turn. A view shows only if no later one was asked for while it loaded.
let [asked, shown] = [0, { turn: 0 }];

async function show() {
  const turn = ++asked;
  const [, kind = "", ...rest] = location.hash.split("/").map(encodeURIComponent);
  const listing = Object.hasOwn(SHELVES, kind) && !rest[0];
  const [view, step] = listing ? [() => listView(kind)] : Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : VIEWS[""];
  let draw;
  leaveView();
  try {
    [draw] = await Promise.all([view(...rest), shelve()]);
  } catch (error) {
    if (error instanceof TokenNeeded) draw = tokenView();
    else if (turn === asked) alertWith(error.message);
  }
  if (turn !== asked) return;
  const onTab = document.activeElement.closest(".tabs");
  shown = { turn, step, draw };
  await redraw();
  if (turn > 1) ((onTab && document.querySelector(".tabs .current")) || document.querySelector("main")).focus();
  scrollTo(0, 0);
}

function page() {
  const { turn, step, draw } = shown;
  const steps = STEPS.map((text, at) => h(at === step ? "li.current" : at < step ? "li.passed" : "li", {}, text));
  const leaving = turn !== asked;
  // A view that is being left stays as it was last drawn, and asks for nothing more.
  if (!leaving) shown.content = draw?.();
  return [
    h("button", { id: "skip", type: "button", onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("aside", {},
      h("a.brand", { href: "#/" }, "strongvar"),
      h("a.button", { href: "#/" }, "New dataset"),
      h("nav", { id: "shelf", "aria-label": "Your work" }, shelf()),
      Object.entries(SHELVES).map(([kind, [title]]) => h("a.narrow-only", { href: `#/${kind}` }, title)),
      h("a.quiet", { href: "#/api" }, "HTTP API"),
    ),
    h("div.stage", {},
      h("ol", { id: "steps", "aria-label": "Steps" }, step !== undefined && steps),
      h("div", { id: "alert", role: "alert", hidden: !screen.alert }, screen.alert),
      h(leaving ? "main.leaving" : "main", { key: turn, tabIndex: -1, "aria-busy": leaving || screen.waiting > 0 || undefined }, shown.content),
    ),
  ];
}

function tokenView() {
  if (sessionStorage.token) alertWith("That token is wrong.");
  const state = {};
  const submit = () => {
    keepToken(state.token.trim());
    go(location.hash.slice(1));
  };
  const help = "Whoever started the server has it. This tab remembers it until you close it.";
  const token = () => input({ ...bind(state, "token"), type: "password", required: true, pattern: " *[!-~]+ *" });
  return () => card("This service needs a token", h("div.narrow", {}, form(submit, field("Token", token(), help), h("button.primary", {}, "Continue"))));
}

async function apiView() {
  const { paths } = await get("/openapi.json");
  const rows = () => Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary, description, parameters = [] }]) => [
      h("code.whole", {}, `${method.toUpperCase()} ${path}`),
      [h("b", {}, summary), h("small", {}, description?.replaceAll("`", ""))],
      parameters.filter((parameter) => parameter.in === "query").map((parameter) => parameter.name).join(", "),
    ]),
  );
  return () => [heading("HTTP API", "Programs can read all of this from /openapi.json."), card(null, table(["Request", "What it does", "Query"], rows(), "flowing"))];
}

mount(document.getElementById("app"), page);
addEventListener("hashchange", show);
// A file that misses the drop zone must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
setInterval(() => document.hidden || shelve().catch(() => {}), SHELF_MILLISECONDS);
show();
