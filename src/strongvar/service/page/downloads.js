// Taking a model's work away: the scores of a dataset, and the model in other forms.

import { download, get } from "./api.js";
import { button, card, field, fill, h, hint, notices, select } from "./dom.js";
import { dropZone } from "./upload.js";

const EXPORTS = { python: "Python module", pmml: "PMML", excel: "Excel workbook" };

export async function downloadsTab(model, path) {
  const dialect = select([["duckdb", "DuckDB"], ["sqlite", "SQLite"], ["postgresql", "PostgreSQL"], ["spark", "Spark"]]);
  const table = h("input", { value: "applications" });
  const others = model.exports.filter((format) => format !== "sql");
  const record = JSON.stringify(Object.fromEntries(model.columns.map(({ name, examples }) => [name, examples[0] ?? null])), null, 2);
  return [
    await scoresCard(model, path),
    card("Export",
      hint("Each form gives the same scores. A model may hold category values from your data, such as ids."),
      h("div.fields", {},
        field("Database", dialect),
        field("Table to score", table),
        button("Download SQL", () => download(`${path}/export`, { format: "sql", dialect: dialect.value, table: table.value })),
      ),
      h("div.actions", {},
        button("Model file", () => download(`${path}/download`)),
        others.map((format) => button(EXPORTS[format], () => download(`${path}/export`, { format }))),
      ),
    ),
    card("From another program",
      h("pre", {}, `POST ${new URL(`.${path}/predict`, location.href)}`),
      h("details", {}, h("summary", {}, "An example of its JSON body"), h("pre", {}, record)),
    ),
  ];
}

async function scoresCard(model, path) {
  const datasets = (await get("/datasets")).reverse();
  const dataset = select(datasets.map(({ id, name }) => [id, name]), model.dataset, { onchange: listColumns });
  const keep = select([]);
  const format = select([["csv", "CSV"], ["xlsx", "Excel"], ["parquet", "Parquet"]]);
  const usual = model.kind === "scorecard" ? ["points", "reasons"] : [];
  const boxes = model.includes.map((name) => h("input", { type: "checkbox", value: name, checked: usual.includes(name) }));
  const warning = h("div");

  async function listColumns() {
    const names = dataset.value ? (await get(`/datasets/${dataset.value}`)).columns.map((column) => column.name) : [];
    fill(keep, h("option", { value: "" }, "None"), names.map((name) => h("option", { value: name }, name)));
  }

  async function fetchScores() {
    if (!dataset.value) throw new Error("First add a file to score.");
    const include = boxes.filter((box) => box.checked).map((box) => box.value).join();
    const text = await download(`${path}/scores`, { dataset: dataset.value, format: format.value, keep: keep.value || undefined, include });
    fill(warning, notices(text ? [text] : []));
  }

  const another = h("details", {}, h("summary", {}, "Score another file"), dropZone("/datasets", ({ id, name }) => {
    dataset.prepend(h("option", { value: id }, name));
    dataset.value = id;
    another.open = false;
    listColumns();
  }));
  await listColumns();
  return card("Scores",
    h("div.fields", {}, field("Dataset", dataset), field("Column to keep", keep, "Such as an id."), field("Format", format)),
    h("div.actions", {}, button("Download scores", fetchScores, "primary"), "with", boxes.map((box) => h("label.check", {}, box, box.value))),
    warning,
    another,
  );
}
