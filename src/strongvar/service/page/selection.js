// The last step for a selection: the chosen columns, and why.

import { get, go, remove, save, send, startJob } from "./api.js";
import { acting, badge, bar, button, card, count, field, figure, h, heading, hint, notices, select, table, when } from "./dom.js";
import { METHODS, RELATIONS } from "./words.js";

export async function selectionView(id) {
  const path = `/selections/${id}`;
  const selection = await get(path);
  const { name, kind, settings, selected, created } = selection;
  const dataset = await get(`/datasets/${selection.dataset}`).catch(() => null);
  const since = selected.filter((column) => leftOut(dataset).includes(column));
  const ranking = kind === "lofo" && (await rankingCard(selection));
  const keep = button("Download as JSON", () => save(new Blob([JSON.stringify(selection, null, 2)]), "selection.json"));
  const fit = button("Fit a model on these", async () => fitOn((await ranking.chosen?.()) ?? selection), "primary");
  return [
    heading(name, `${METHODS[kind][0]} for ${settings.target}, ${when(created)}`, button("Delete", () => remove(path, "Delete this selection?"))),
    notices([...selection.notices, ...since.map((column) => `The dataset now leaves out ${column}, and so will a model.`)]),
    card(`${count(selected.length, "column")} selected`,
      h("div.chips", {}, selected.map((column) => h(since.includes(column) ? "s" : "code", {}, column))),
      h("div.actions", {}, dataset && selected.length > since.length && fit, keep),
    ),
    ranking ? ranking.element : blanketCard(selection),
  ];
}

const leftOut = (dataset) => ["exclude", "protected"].flatMap((list) => dataset?.settings[list] ?? []);

async function fitOn({ dataset: id, name, selected, history, settings: used }) {
  const [dataset, methods] = await Promise.all([get(`/datasets/${id}`), get("/methods")]);
  const now = dataset.settings.target === used.target ? dataset.settings : {};
  // Only what all methods share, since some give one name to different things. Later corrections go first.
  const shared = Object.keys(methods.fit).filter((key) => Object.values(methods).every((options) => key in options));
  const settings = Object.fromEntries(shared.map((key) => [key, now[key] ?? used[key] ?? null]));
  const roles = Object.entries({ ...dataset.settings, ...settings }).filter(([key]) => /^(target|champion|.*_column)$/.test(key));
  const kept = new Set([...selected.filter((column) => !leftOut(dataset).includes(column)), ...roles.map(([, column]) => column)]);
  settings.exclude = dataset.columns.map((column) => column.name).filter((column) => !kept.has(column));
  await startJob("/jobs", { dataset: id, settings, history, name: `Model from ${name}` });
}

// `chosen` gives the selection that the form asks for, which is another if the form was changed.
async function rankingCard(selection) {
  const { metrics, settings, details: { ranking, metric, baseline } } = selection;
  const measured = await get(`/metrics/${metrics}`).catch(() => null);
  const k = h("input", { type: "number", min: 1, value: settings.k ?? "", placeholder: "All that beat their noise" });
  const by = select(Object.keys(measured?.baseline ?? {}), metric);
  const chosen = async () => {
    const asked = { metric: by.value, k: k.value ? Number(k.value) : null };
    return !measured || (asked.metric === metric && asked.k === (settings.k ?? null)) ? selection : send("POST", "/selections", { metrics, ...asked });
  };
  const onsubmit = acting(async () => go(`/selections/${(await chosen()).id}`));
  const largest = Math.max(...ranking.map((row) => row.importance));
  const rows = ranking.map((row) => [h("b", {}, row.group), figure(row.importance), figure(row.spread), bar(row.importance, largest), row.selected && badge("selected", "good")]);
  const element = card("Ranking",
    hint(`With all columns, ${metric} is ${figure(baseline)} on held-out rows. Near-duplicates are left out together. Choosing again needs no new run.`),
    measured && h("form", { onsubmit }, h("div.fields", {}, field("Groups to keep", k), field("Metric", by), h("button", {}, "Choose again"))),
    table(["Left out", `#Loss of ${metric}`, "#Spread over folds", "", ""], rows),
  );
  return { element, chosen };
}

function blanketCard({ details: { columns } }) {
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
    table(["Column", "Class", "Link to the target", "#Association", "", ""], rows),
  );
}
