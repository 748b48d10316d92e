// A model beside another, or beside a column of today's scores.

import { get, go } from "./api.js";
import { count, figure, percent, when } from "./format.js";
import { datasetLink } from "./lists.js";
import { alertTerms, columnChoice, fileStem, reviewForm, rowsPicker } from "./reviews.js";
import { draftOf } from "./saving.js";
import { bind } from "./state.js";
import { button, card, field, fields, h, heading, hint, select, table } from "./ui.js";
import { METHODS, plain, titleAmong } from "./words.js";

const SAME_ROWS = "Both score the same rows: the difference with its interval, and who is approved by one and not the other.";

export async function compareTab({ model, path, datasets, models }) {
  const others = models.filter(({ id }) => id !== model.id).reverse();
  const kept = await draftOf(model, "compare", { champion: model.settings.champion ?? "" });
  const beside = await draftOf(model, "beside", { other: (others.find(({ id }) => id === model.parent) ?? others.find(({ family }) => family === model.family) ?? others[0])?.id });
  const rows = rowsPicker(model, datasets, kept);
  const alerts = alertTerms(kept, rows);

  function query() {
    if (!kept.champion) throw new Error("Choose the column of scores.");
    return { ...rows.query(), ...alerts.query(), champion: kept.champion };
  }

  const review = reviewForm({ action: "Compare", title: "Comparison", path: `${path}/comparison`, stem: fileStem(model), kept, query });
  const choices = [...others.map((one) => [one.id, titleAmong(one, models)]), ...(others.some(({ id }) => id === beside.other) ? [] : [[beside.other, "A deleted model"]])];
  return () => [
    card("With another model or version", others.length
      ? fields(field("Other model", select(choices, bind(beside, "other"))), button("See them side by side", () => go(`/compare/${model.id}/${beside.other}`), "primary"))
      : hint("There is no other yet.")),
    model.outcome.classes.length === 2 && card("With a score that is in use today",
      hint(SAME_ROWS),
      review(
        fields(rows.fields(), field("Column of scores", columnChoice(rows.columns(), bind(kept, "champion"), "Choose one", ({ name }) => name !== model.settings.target))),
        rows.another(),
        alerts.fields(),
      ),
    ),
  ];
}

export async function compareView(first, second) {
  const [datasets, ...pair] = await Promise.all(["/datasets", `/models/${first}`, `/models/${second}`].map((path) => get(path)));
  const titles = pair.map((model) => titleAmong(model, pair));
  const line = (title, of) => [h("b", {}, title), ...pair.map(of)];
  const parts = [...new Set(pair.flatMap(({ metrics }) => Object.keys(metrics)))];
  const measures = () => parts.flatMap((part) => {
    const names = new Set(pair.flatMap(({ metrics }) => Object.keys(metrics[part] ?? {})));
    return [...names].map((name) => line(`${name}, ${part}`, ({ metrics }) => figure(metrics[part]?.[name])));
  });
  const facts = () => [
    line("Method", (model) => h("a", { href: `#/models/${model.id}` }, `${METHODS[model.kind][0]} for ${model.settings.target}`)),
    line("Fitted on", (model) => [`${count(model.rows, "row")} of `, datasetLink(model.dataset, datasets)]),
    line("Made", (model) => when(model.created)),
    line("Variables", (model) => figure(model.variables.length)),
    line("Cut-off", (model) => figure(model.cutoff)),
    line("Changes", (model) => listed(model.edits.map(({ edit }) => edit))),
    line("Red flags", (model) => listed(model.flags.map(plain))),
  ];
  const formulas = [...new Map(pair.flatMap(({ variables }) => variables.map(({ formula, title }) => [formula, title ?? formula])))];
  const importance = (formula) => ({ variables }) => variables.filter((one) => one.formula === formula).map((one) => percent(one.importance))[0] ?? "not used";
  const kept = await draftOf(pair[0], "sides");
  const rows = rowsPicker(pair[0], datasets, kept);
  const alerts = alertTerms(kept, rows);
  const query = () => ({ ...rows.query(), ...alerts.query(), champion_model: second });
  const review = reviewForm({ action: "Compare on these rows", title: "Comparison", path: `/models/${first}/comparison`, stem: fileStem(pair[0]), kept, query });
  return () => [
    heading("Side by side", `Challenger: ${titles[0]}. Champion: ${titles[1]}.`, h("a.button", { href: `#/compare/${second}/${first}` }, "Swap")),
    h("div.page.sides", {},
      card("The models", table(["", ...titles], facts())),
      card("Each on its own rows", table(["", ...titles], measures())),
      card("Importance of the variables", table(["Formula", ...titles], formulas.map(([formula, title]) => [h("code", {}, title), ...pair.map(importance(formula))]))),
    ),
    card("On the same rows", hint(SAME_ROWS), review(fields(rows.fields()), rows.another(), pair[0].outcome.classes.length === 2 && alerts.fields())),
  ];
}

const listed = (texts) => (texts.length ? texts.map((text) => h("p", {}, text)) : "none");
