// The first step: taking a file, with the options that settle an unclear one.

import { go, upload } from "./api.js";
import { alertWith, button, field, fill, h, heading, hint, select } from "./dom.js";

const AUTOMATIC = ["", "Work it out"];

export function uploadView() {
  return [
    heading("Start with a table", "One row for each case, one column to predict. The file stays on this server."),
    dropZone("/datasets", (dataset) => go(`/datasets/${dataset.id}`)),
  ];
}

export function dropZone(path, done) {
  const controls = {
    separator: select([AUTOMATIC, "comma", "semicolon", "tab", "pipe", "space"]),
    decimal: select([AUTOMATIC, [".", "Point, as in 1.5"], [",", "Comma, as in 1,5"]]),
    date_order: select([AUTOMATIC, ["dmy", "Day first"], ["mdy", "Month first"]]),
    header: select([AUTOMATIC, ["true", "The first row has names"], ["false", "There are no names"]]),
    names: h("input", { placeholder: "age, income, …" }),
    skip_rows: h("input", { type: "number", min: 0 }),
    encoding: h("input", { placeholder: "cp1250" }),
    missing: h("input", { placeholder: "unknown" }),
    drop_bad_rows: select([["", "No, stop at one"], ["true", "Yes, and list them"]]),
    sheet: h("input", { placeholder: "In a workbook" }),
    table: h("input", { placeholder: "In a database file" }),
  };
  const fields = Object.entries(controls).map(([name, control]) => field(name, control));
  const retry = h("div.actions");
  const options = h("details", {}, h("summary", {}, "File options"), hint("Needed only where the file is unclear."), h("div.fields", {}, fields), retry);
  const prompt = "Drop a file here, or click to choose one";
  const status = h("strong", {}, prompt);
  const input = h("input", { type: "file", "aria-label": "Data file", onchange: () => take(input.files[0]) });
  const zone = h("label.drop", {}, input, status, h("span", {}, "CSV, TSV, Excel, Parquet, JSON Lines, SQLite or DuckDB"));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };

  async function take(file) {
    if (!file || input.disabled) return;
    alertWith(null);
    input.disabled = true;
    status.setAttribute("aria-busy", "true");
    status.textContent = `Reading ${file.name}`;
    const given = Object.entries(controls).filter(([, control]) => control.value !== "");
    try {
      done(await upload(path, file, Object.fromEntries(given.map(([name, control]) => [name, control.value]))));
    } catch (error) {
      alertWith(error.message);
      fill(retry, button(`Read ${file.name} again`, () => take(file), "primary"));
      options.open = true;
    }
    Object.assign(input, { disabled: false, value: "" });
    status.removeAttribute("aria-busy");
    status.textContent = prompt;
  }

  return [zone, options];
}
