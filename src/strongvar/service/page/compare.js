// A model beside another, or beside a column of today's scores.

import { get, go } from "./api.js";
import { button, card, count, field, figure, h, heading, hint, percent, select, table, when } from "./dom.js";
import { datasetLink } from "./lists.js";
import { fileStem, refill, reviewForm, rowsPicker } from "./reviews.js";
import { METHODS, titleOf } from "./words.js";

const SAME_ROWS = "Both score the same rows: the difference with its interval, and who is approved by one and not the other.";

export async function compareTab(model, path, datasets) {
  const others = (await get("/models")).filter(({ id }) => id !== model.id).reverse();
  const other = select(others.map((one) => [one.id, titleOf(one)]), others.find((one) => one.family === model.family)?.id);
  const champion = select([]);
  const rows = rowsPicker(model, datasets, (columns) => {
    const scores = columns.filter(({ name, kind, role, left_out: out }) => name !== model.settings.target && (kind === "number" || role || out));
    refill(champion, scores.map(({ name }) => name));
  });
  await rows.load();
  champion.value = model.settings.champion ?? champion.value;
  const form = { action: "Compare", title: "Comparison", path: `${path}/comparison`, stem: fileStem(model) };
  return [
    card("With another model or version", others.length
      ? h("div.fields", {}, field("Other model", other), button("See them side by side", () => go(`/compare/${model.id}/${other.value}`), "primary"))
      : hint("There is no other yet.")),
    model.outcome.classes.length === 2 && card("With a score that is in use today",
      hint(SAME_ROWS),
      reviewForm({ ...form, query: () => ({ ...rows.query(), champion: champion.value }) }, h("div.fields", {}, rows.fields, field("Column of scores", champion)), rows.another),
    ),
  ];
}

export async function compareView(first, second) {
  const [datasets, ...pair] = await Promise.all(["/datasets", `/models/${first}`, `/models/${second}`].map((path) => get(path)));
  const titles = pair.map(titleOf);
  const line = (title, of) => [h("b", {}, title), ...pair.map(of)];
  const parts = [...new Set(pair.flatMap(({ metrics }) => Object.keys(metrics)))];
  const measures = parts.flatMap((part) => {
    const names = new Set(pair.flatMap(({ metrics }) => Object.keys(metrics[part] ?? {})));
    return [...names].map((name) => line(`${name}, ${part}`, ({ metrics }) => figure(metrics[part]?.[name])));
  });
  const facts = [
    line("Method", (model) => h("a", { href: `#/models/${model.id}` }, `${METHODS[model.kind][0]} for ${model.settings.target}`)),
    line("Fitted on", (model) => [`${count(model.rows, "row")} of `, datasetLink(model.dataset, datasets)]),
    line("Made", (model) => when(model.created)),
    line("Variables", (model) => figure(model.variables.length)),
    line("Cut-off", (model) => figure(model.cutoff)),
    line("Changes", (model) => listed(model.edits.map(({ edit }) => edit))),
    line("Red flags", (model) => listed(model.flags)),
  ];
  const formulas = [...new Map(pair.flatMap(({ variables }) => variables.map(({ formula, title }) => [formula, title ?? formula])))];
  const importance = (formula) => ({ variables }) => variables.filter((one) => one.formula === formula).map((one) => percent(one.importance))[0] ?? "not used";
  const rows = rowsPicker(pair[0], datasets);
  const form = { action: "Compare on these rows", title: "Comparison", path: `/models/${first}/comparison`, stem: fileStem(pair[0]) };
  return [
    heading("Side by side", `${titles[0]} is the challenger, and ${titles[1]} the champion.`, h("a.button", { href: `#/compare/${second}/${first}` }, "Swap")),
    h("div.page.sides", {},
      card("The models", table(["", ...titles], facts)),
      card("Each on its own rows", table(["", ...titles], measures)),
      card("Importance of the variables", table(["Formula", ...titles], formulas.map(([formula, title]) => [h("code", {}, title), ...pair.map(importance(formula))]))),
    ),
    card("On the same rows", hint(SAME_ROWS), reviewForm({ ...form, query: () => ({ ...rows.query(), champion_model: second }) }, h("div.fields", {}, rows.fields), rows.another)),
  ];
}

const listed = (texts) => (texts.length ? texts.map((text) => h("p", {}, text)) : "none");
