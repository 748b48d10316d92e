// The first step: taking files, with the options that settle an unclear one.

import { go, upload } from "./api.js";
import { lines, numberIn } from "./format.js";
import { datasetChoices } from "./lists.js";
import { alertWith, bind, redraw } from "./state.js";
import { actions, button, field, fields, folded, h, heading, hint, lateInput, select } from "./ui.js";
import { label } from "./words.js";

const AUTOMATIC = ["", "Work it out"];
// Each file option's choices, or the properties of its input.
const OPTIONS = {
  sheet: { placeholder: "The first large one" },
  missing: { tag: "textarea", rows: 2, placeholder: "One on each line" },
  separator: [AUTOMATIC, "comma", "semicolon", "tab", "pipe", "space"],
  decimal: [AUTOMATIC, [".", "Point, as in 1.5"], [",", "Comma, as in 1,5"]],
  date_order: [AUTOMATIC, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]],
  header: [AUTOMATIC, ["true", "It has the names"], ["false", "There are no names"]],
  names: { placeholder: "age, income, …" },
  skip_rows: { inputMode: "numeric", placeholder: AUTOMATIC[1] },
  encoding: { placeholder: "Work it out, or cp1250" },
  drop_bad_rows: [["", "Stop at the first"], ["true", "Drop and list them"]],
  table: { placeholder: "The only one" },
};
const TYPES = { missing: lines, header: JSON.parse, drop_bad_rows: JSON.parse, skip_rows: numberIn };

export function uploadView() {
  const zone = newDataset((dataset) => go(`/datasets/${dataset.id}`));
  return () => [heading("Start with a table", "One row for each case, one column to predict. The file stays on this server."), zone()];
}

// File options as the controls show them, and back, with null for those left alone.
export const optionTexts = (options) => Object.fromEntries(Object.keys(OPTIONS).map((name) => [name, [options[name] ?? ""].flat().join("\n")]));
export const optionValues = (texts) => Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, text === "" ? null : (TYPES[name] ?? String)(text)]));

// `bound` gives the `value` and `set` of an option's control.
export function optionFields(bound, sheets = []) {
  const all = Object.entries({ ...OPTIONS, ...(sheets.length > 0 && { sheet: [AUTOMATIC, ...sheets] }) });
  return fields(all.map(([name, form]) => field(label(name), Array.isArray(form) ? select(form, bound(name)) : lateInput({ ...form, ...bound(name) }))));
}

// `send` takes a file and its options. Unless it gives nothing, `done` gets what it gives.
// A zone for other `kinds` of file than tables of data has no options.
export function dropZone(send, { done, name = "Data file", kinds }) {
  const state = { texts: optionTexts({}), reading: null, refused: null, over: false };

  async function take([file, ...others]) {
    state.over = false;
    if (!file) return;
    if (others.length || state.reading) throw new Error("Drop one file at a time, and wait until it is read.");
    alertWith(null);
    state.reading = file;
    try {
      const taken = await send(file, optionValues(state.texts));
      // Options that settled one file must not be applied unseen to the next.
      Object.assign(state, { texts: optionTexts({}), refused: null });
      if (taken) await done?.(taken);
    } catch (error) {
      state.refused = file;
      throw error;
    } finally {
      redraw((state.reading = null));
    }
  }

  function onchange({ target }) {
    const files = [...target.files];
    target.value = "";
    return take(files);
  }

  return () => {
    const { reading, refused, over, texts } = state;
    const dragging = { ondragenter: () => (state.over = true), ondragleave: () => (state.over = false), ondrop: (event) => take(event.dataTransfer.files) };
    return [
      h(over ? "label.drop.over" : "label.drop", dragging,
        h("input", { type: "file", "aria-label": name, onchange }),
        h("strong", { "aria-busy": reading && "true" }, reading ? `Reading ${reading.name}` : "Drop a file here, or click to choose one"),
        h("span", {}, kinds ?? "CSV, Excel, Parquet, SAS, Stata, SPSS, JSON Lines, SQLite and more"),
      ),
      !kinds && folded("File options", refused,
        hint("Needed only where the file is unclear."),
        optionFields((option) => bind(texts, option)),
        refused && actions(button(`Read ${refused.name} again`, () => take([refused]), "primary")),
      ),
    ];
  };
}

export const newDataset = (done, name) => dropZone((file, options) => upload("/datasets", file, options), { done, name });

// Rows that a dataset has already would count twice, so the user is asked first.
export function moreRows(id, done) {
  const path = `/datasets/${id}/rows`;
  return dropZone((file, options) => upload(path, file, { ...options, repeats: false }).catch((error) => {
    if (error.status !== 409) throw error;
    return confirm(`${error.message}. Add them again?`) && upload(path, file, options);
  }), { done });
}

// A choice among `datasets`, to which a new file is added. `control` gives the choice's `value` and `set`.
export function datasetPicker(title, datasets, control, { none = "None", but } = {}) {
  const zone = newDataset((added) => control().set((datasets.push(added), added.id)), `${title}, as a file`);
  return () => {
    const { value, set } = control();
    const choices = datasetChoices(datasets).filter(([id]) => id !== but);
    if (value && !choices.some(([id]) => id === value)) choices.push([value, "A deleted dataset"]);
    return [fields(field(title, select([["", none], ...choices], { value, set }), !value && "One that is here already, or a new file:")), !value && zone()];
  };
}
