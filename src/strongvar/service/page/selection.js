// The last step for a selection: the chosen columns, and why.

import { get, go, remove, save, send, startJob } from "./api.js";
import { isLeftOut } from "./corrections.js";
import { count, figure, numberIn, when } from "./format.js";
import { bind } from "./state.js";
import { actions, badge, bar, button, card, field, fields, form, h, heading, hint, input, notices, select, table } from "./ui.js";
import { label, METHODS, metricName, RELATIONS } from "./words.js";

export async function selectionView(id) {
  const path = `/selections/${id}`;
  const selection = await get(path);
  const { name, kind, settings, selected, created, metrics, details } = selection;
  const [dataset, measured] = await Promise.all([`/datasets/${selection.dataset}`, metrics && `/metrics/${metrics}`].map((one) => one && get(one).catch(() => null)));
  const since = selected.filter((column) => dataset && isLeftOut(column, dataset.settings));
  const stored = { k: String(settings.k ?? ""), metric: details.metric };
  const rule = { ...stored };
  const changed = () => rule.k.trim() !== stored.k || rule.metric !== stored.metric;

  async function chooseAgain() {
    const again = changed() ? await send("POST", "/selections", { metrics, metric: rule.metric, k: rule.k.trim() ? numberIn(rule.k) : null }) : selection;
    go(`/selections/${again.id}`);
  }

  function fit(method) {
    if (changed()) throw new Error("The rule below was changed: press “Choose again” to see what it selects.");
    return startJob(`${path}/model`, { kind: method });
  }

  const ruleForm = () => form(chooseAgain, fields(
    field("Groups to keep", input({ ...bind(rule, "k"), inputMode: "numeric", placeholder: "All that beat their noise" })),
    field("Metric", select(Object.keys(measured.baseline).map((key) => [key, metricName(key)]), bind(rule, "metric"))),
    h("button", {}, "Choose again"),
  ));
  const usable = dataset && selected.length > since.length;
  const binary = dataset?.settings.target === settings.target && dataset.outcome?.classes.length === 2;
  return () => [
    heading(name, `${METHODS[kind][0]} for ${settings.target}, ${when(created)}`, button("Delete", () => remove(path, "Delete this selection?"))),
    notices([...selection.notices, ...since.map((column) => `The dataset now leaves out ${column}, and so will a model.`)]),
    card(`${count(selected.length, "column")} selected`,
      settings.exposure_column && hint(`For ${settings.target} over ${settings.exposure_column}, with each row weighted by that.`),
      h("div.chips", {}, selected.map((column) => h(since.includes(column) ? "s" : "code", {}, column))),
      actions(
        usable && button("Fit a model on these", () => fit("fit"), "primary"),
        usable && binary && button("Fit a scorecard on these", () => fit("scorecard")),
        button("Download as JSON", () => save(new Blob([JSON.stringify(selection, null, 2)]), "selection.json")),
      ),
    ),
    kind === "lofo" ? rankingCard(details, measured && ruleForm()) : blanketCard(details),
  ];
}

function rankingCard({ ranking, metric, baseline }, ruleForm) {
  const largest = Math.max(...ranking.map((row) => row.importance));
  const rows = ranking.map((row) => [h("b", {}, row.group), figure(row.importance), figure(row.spread), bar(row.importance, largest), row.selected && badge("selected", "good")]);
  return card("Ranking",
    hint(`With all columns, the ${metricName(metric)} is ${figure(baseline)} on held-out rows. Near-duplicates are left out together. Choosing again needs no new run.`),
    ruleForm,
    table(["Left out", `#${label(metricName(metric))} worse by`, "#Spread over folds", "", ""], rows, "flowing"),
  );
}

function blanketCard({ columns }) {
  const largest = Math.max(...columns.map((row) => row.association));
  const rows = columns.map((row) => [
    h("b", {}, row.column),
    badge(row.class, { weak: "doubtful", irrelevant: "muted" }[row.class]),
    RELATIONS[row.relation] ?? "none",
    figure(row.association, 3),
    bar(row.association, largest),
    row.selected && badge("selected", "good"),
  ]);
  return card("All columns",
    hint("Given the strong columns, the others tell little more about the target. A weak one is selected if it still helped on held-out rows."),
    table(["Column", "Class", "Link to the target", "#Association", "", ""], rows, "flowing"),
  );
}
