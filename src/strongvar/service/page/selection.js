// The last step for a selection: the chosen columns, and why.

import { get, go, remove, save, send } from "./api.js";
import { acting, badge, bar, button, card, count, field, figure, h, heading, hint, METHODS, notices, select, table, when } from "./dom.js";

export async function selectionView(id) {
  const path = `/selections/${id}`;
  const selection = await get(path);
  const { name, kind, settings, selected, created } = selection;
  const keep = button("Download as JSON", () => save(new Blob([JSON.stringify(selection, null, 2)]), "selection.json"));
  return [
    heading(name, `${METHODS[kind][0]} for ${settings.target}, ${when(created)}`, button("Delete", () => remove(path, "Delete this selection?"))),
    notices(selection.notices),
    card(`${count(selected.length, "column")} selected`,
      h("div.chips", {}, selected.map((column) => h("code", {}, column))),
      h("div.actions", {}, selected.length > 0 && button("Fit a model on these", () => fitOn(selection), "primary"), keep),
    ),
    kind === "lofo" ? await rankingCard(selection) : blanketCard(selection),
  ];
}

async function fitOn({ dataset, selected, settings: used }) {
  const [{ columns }, methods] = await Promise.all([get(`/datasets/${dataset}`), get("/methods")]);
  // Only what all methods share: some give one name to different things.
  const shared = Object.keys(methods.fit).filter((name) => Object.values(methods).every((options) => name in options));
  const settings = Object.fromEntries(shared.map((name) => [name, used[name] ?? null]));
  const kept = new Set([...selected, used.target, used.group_column, used.time_column, used.weight_column]);
  settings.exclude = columns.map((column) => column.name).filter((name) => !kept.has(name));
  go(`/jobs/${(await send("POST", "/jobs", { dataset, settings })).id}`);
}

async function rankingCard({ metrics, settings, details: { ranking, metric, baseline } }) {
  const measured = await get(`/metrics/${metrics}`).catch(() => null);
  const k = h("input", { type: "number", min: 1, value: settings.k ?? "", placeholder: "All that beat their noise" });
  const by = select(Object.keys(measured?.baseline ?? {}), metric);
  const onsubmit = acting(async () => {
    const chosen = await send("POST", "/selections", { metrics, metric: by.value, k: k.value ? Number(k.value) : null });
    go(`/selections/${chosen.id}`);
  });
  const largest = Math.max(...ranking.map((row) => row.importance));
  const rows = ranking.map((row) => [h("b", {}, row.group), figure(row.importance), figure(row.spread), bar(row.importance, largest), row.selected && badge("selected", "good")]);
  return card("Ranking",
    hint(`With all columns, ${metric} is ${figure(baseline)} on held-out rows. Near-duplicates are left out together. Choosing again needs no new run.`),
    measured && h("form", { onsubmit }, h("div.fields", {}, field("Groups to keep", k), field("Metric", by), h("button", {}, "Choose again"))),
    table(["Left out", `#Loss of ${metric}`, "#Spread over folds", "", ""], rows),
  );
}

function blanketCard({ details: { columns } }) {
  const largest = Math.max(...columns.map((row) => row.association));
  const rows = columns.map((row) => [
    h("b", {}, row.column),
    badge(row.class, { weak: "doubtful", irrelevant: "muted" }[row.class]),
    row.relation,
    figure(row.association, 3),
    bar(row.association, largest),
    row.selected && badge("selected", "good"),
  ]);
  return card("All columns",
    hint("Given the strong columns, the others tell little more about the target. A weak one is selected if it still helped on held-out rows."),
    table(["Column", "Class", "Link to the target", "#Association", "", ""], rows),
  );
}
