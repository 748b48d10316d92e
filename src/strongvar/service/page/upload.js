// The first step: taking a file, with the options that settle an unclear one.

import { go, upload } from "./api.js";
import { alertWith, button, field, fill, h, heading, hint, lines, select } from "./dom.js";
import { label } from "./words.js";

const AUTOMATIC = ["", "Work it out"];

export function uploadView() {
  return [
    heading("Start with a table", "One row for each case, one column to predict. The file stays on this server."),
    newDataset((dataset) => go(`/datasets/${dataset.id}`)),
  ];
}

// Controls that start from these options. `read` gives what they say, with null for those left alone.
export function fileOptions(given = {}, sheets = []) {
  const controls = {
    sheet: sheets.length ? select([AUTOMATIC, ...sheets]) : h("input", { placeholder: "The first large one" }),
    missing: h("textarea", { rows: 2, placeholder: "One on each line" }),
    separator: select([AUTOMATIC, "comma", "semicolon", "tab", "pipe", "space"]),
    decimal: select([AUTOMATIC, [".", "Point, as in 1.5"], [",", "Comma, as in 1,5"]]),
    date_order: select([AUTOMATIC, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]]),
    header: select([AUTOMATIC, ["true", "It has the names"], ["false", "There are no names"]]),
    names: h("input", { placeholder: "age, income, …" }),
    skip_rows: h("input", { type: "number", min: 0, placeholder: AUTOMATIC[1] }),
    encoding: h("input", { placeholder: "Work it out, or such as cp1250" }),
    drop_bad_rows: select([["", "Stop at the first"], ["true", "Drop and list them"]]),
    table: h("input", { placeholder: "The only one" }),
  };
  const types = { missing: lines, header: JSON.parse, drop_bad_rows: JSON.parse, skip_rows: Number };
  for (const [name, control] of Object.entries(controls)) control.value = [given[name] ?? ""].flat().join("\n");
  return {
    element: h("div.fields", {}, Object.entries(controls).map(([name, control]) => field(label(name), control))),
    read: () => Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value === "" ? null : (types[name] ?? String)(value)])),
  };
}

// `send` takes the file and its options. Unless it gives nothing, `done` gets what it gives.
function dropZone(send, done, name = "Data file") {
  const reading = fileOptions();
  const retry = h("div.actions");
  const options = h("details", {}, h("summary", {}, "File options"), hint("Needed only where the file is unclear."), reading.element, retry);
  const prompt = "Drop a file here, or click to choose one";
  const status = h("strong", {}, prompt);
  const input = h("input", { type: "file", "aria-label": name, onchange: () => take(input.files[0]) });
  const zone = h("label.drop", {}, input, status, h("span", {}, "CSV, Excel, Parquet, SAS, Stata, SPSS, JSON Lines, SQLite and more"));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };

  async function take(file) {
    if (!file || status.hasAttribute("aria-busy")) return;
    alertWith(null);
    status.setAttribute("aria-busy", "true");
    status.textContent = `Reading ${file.name}`;
    try {
      const taken = await send(file, reading.read());
      fill(retry);
      if (taken) await done(taken);
    } catch (error) {
      alertWith(error.message);
      fill(retry, button(`Read ${file.name} again`, () => take(file), "primary"));
      options.open = true;
    }
    input.value = "";
    status.removeAttribute("aria-busy");
    status.textContent = prompt;
  }

  return [zone, options];
}

export const newDataset = (done, name) => dropZone((file, options) => upload("/datasets", file, options), done, name);

// Rows that a dataset has already would count twice, so the user is asked first.
export function moreRows(id, done) {
  const path = `/datasets/${id}/rows`;
  return dropZone((file, options) => upload(path, file, { ...options, repeats: false }).catch((error) => {
    if (error.status !== 409) throw error;
    return confirm(`${error.message}. Add them again?`) && upload(path, file, options);
  }), done);
}
