// Taking a model's work away: the scores of a dataset, and the model in other forms.

import { download } from "./api.js";
import { columnChoice, fileStem, rowsPicker } from "./reviews.js";
import { draftOf } from "./saving.js";
import { bind } from "./state.js";
import { actions, button, card, check, field, fields, folded, h, hint, input, notices, select } from "./ui.js";
import { OUTPUTS } from "./words.js";

const FORMATS = [["csv", "CSV"], ["xlsx", "Excel"], ["parquet", "Parquet"], ["jsonl", "JSON Lines"]];
const PROGRAMS = { python: "Python module", c: "C file", java: "Java class", pmml: "PMML" };
const TABLES = { excel: "Excel workbook", reasons: "Table of reasons" };
const DIALECTS = {
  duckdb: "DuckDB",
  sqlite: "SQLite",
  postgresql: "PostgreSQL",
  spark: "Spark",
  mysql: "MySQL or MariaDB",
  sqlserver: "SQL Server",
  snowflake: "Snowflake",
  bigquery: "BigQuery",
  oracle: "Oracle",
  standard: "Another: standard SQL",
};

export async function downloadsTab({ model, path, datasets }) {
  const kept = await draftOf(model, "downloads", { keep: "", format: "csv", dialect: "duckdb", table: "applications", cases: false, few: false });
  const rows = rowsPicker(model, datasets, kept, "Score another file");
  const usual = model.kind === "scorecard" ? ["points", "grade", "reasons"] : ["grade"];
  const wanted = (name) => bind(kept, `with ${name}`, usual.includes(name));
  const events = () => Object.keys(model.events).map((name) => [name, bind(kept, `table of ${name}`, name)]);
  // What the service said of each card's last download.
  const warnings = {};
  const warned = (part) => notices(warnings[part] ? [warnings[part]] : []);

  async function take(part, route, query, ...words) {
    warnings[part] = null;
    warnings[part] = await download(`${path}/${route}`, query, [fileStem(model), ...words].join(" "));
  }

  function scores() {
    const include = model.includes.filter((name) => wanted(name).value).join();
    return take("scores", "scores", { ...rows.query(), format: kept.format, keep: kept.keep || null, include }, "scores of", rows.name());
  }

  const program = (format, query, ...words) => take("export", "export", { format, titled: true, check: kept.cases ? rows.query().dataset : null, ...query }, ...words);
  const history = () => events().map(([name, { value }]) => `${name}=${value}`);
  const sql = () => program("sql", { dialect: kept.dialect, table: kept.table, keep: kept.keep || null, few_rows: kept.few, history: history() }, kept.dialect);
  const record = JSON.stringify(Object.fromEntries(model.columns.map(({ name, examples }) => [name, examples[0] ?? null])), null, 2);
  return () => [
    card("Rows",
      fields(rows.fields(), field("Column to keep", columnChoice(rows.columns(), bind(kept, "keep"), "None"), "Such as an id. The scores and the SQL both give it.")),
      rows.another(),
    ),
    card("Scores",
      fields(field("Format", select(FORMATS, bind(kept, "format")))),
      actions(button("Download scores", scores, "primary"), "with", model.includes.map((name) => check(OUTPUTS[name] ?? name, wanted(name)))),
      warned("scores"),
    ),
    card("Export",
      hint("Each form gives the same scores. A model may hold category values from your data, such as ids."),
      fields(
        field("Database", select(Object.entries(DIALECTS), bind(kept, "dialect"))),
        field("Table to score", input(bind(kept, "table"))),
        events().map(([name, control]) => field(`Table of ${name}`, input(control))),
        button("Download SQL", sql),
      ),
      events().length > 0 && check("The SQL will score a few rows at a time", bind(kept, "few")),
      actions(Object.entries(PROGRAMS).map(([format, title]) => button(title, () => program(format)))),
      check("with test cases that reach every bin, in a zip file", bind(kept, "cases")),
      warned("export"),
    ),
    card("The model and its tables",
      actions(
        button("Model file", () => take("tables", "download")),
        Object.entries(TABLES).filter(([format]) => model.exports.includes(format)).map(([format, title]) => button(title, () => take("tables", "export", { format, titled: true }))),
        datasets.some(({ id }) => id === model.dataset) && button("Bins by sample", () => take("tables", "bins", { format: "xlsx" }, "bins")),
      ),
      warned("tables"),
    ),
    card("From another program",
      h("pre", {}, `POST ${new URL(`.${path}/predict`, location.href)}`),
      folded("An example of its JSON body", false, h("pre", {}, record)),
    ),
  ];
}
