// What the views that put a model to a dataset share: choosing the rows, and showing a page that the service made.

import { answer, call, save } from "./api.js";
import { numberIn } from "./format.js";
import { datasetChoices } from "./lists.js";
import { bind } from "./state.js";
import { button, field, fields, folded, form, h, input, select } from "./ui.js";
import { newDataset } from "./upload.js";
import { stemOf } from "./words.js";

export const fileStem = ({ name, version, id }) => `${name} v${version} ${id.slice(0, 6)}`;

export async function fetchPage(path, query) {
  const blob = await (await call("GET", path, { query })).blob();
  const src = URL.createObjectURL(blob);
  addEventListener("hashchange", () => URL.revokeObjectURL(src), { once: true });
  return { blob, src };
}

// No script can run in it. With an origin of its own, it could not follow its links to its own sections.
export const frame = (title, { src }, properties) => h("iframe", { key: src, sandbox: "allow-same-origin", title, src, ...properties });

// A dataset, and one for each table of events that the model reads. The choices are entries of `kept`.
export function rowsPicker(model, datasets, kept, upload = "Use another file") {
  const own = () => bind(kept, "dataset", model.dataset);
  const events = () => Object.keys(model.events).map((name) => [name, bind(kept, `events ${name}`, model.history[name].dataset)]);
  const found = (id) => datasets.find((dataset) => dataset.id === id);
  const choice = (control) => select([...datasetChoices(datasets), ...(found(control.value) ? [] : [[control.value, "A deleted dataset"]])], control);
  const zone = newDataset((added) => own().set((datasets.push(added), added.id)), "Another file");
  const ready = () => Boolean(found(own().value));
  return {
    ready,
    fields: () => [field("Dataset", choice(own())), events().map(([name, control]) => field(`Events for ${name}`, choice(control)))],
    another: () => folded(upload, !ready(), zone()),
    columns: () => (ready() && answer(`/datasets/${own().value}`)?.columns) || [],
    name: () => stemOf(found(own().value)),
    form: () => ({ dataset: own().value, history: Object.fromEntries(events().map(([name, { value }]) => [name, value])) }),
    query() {
      if (!ready()) throw new Error("That dataset was deleted. Choose another, or add a file.");
      return { dataset: own().value, history: events().map(([name, { value }]) => `${name}=${value}`) };
    },
  };
}

// A choice among the `offered` columns. One that the chosen file lacks stays chosen, and says so.
export function columnChoice(columns, control, none, offered = () => true) {
  const lacking = control.value && columns.length > 0 && !columns.some(({ name }) => name === control.value);
  return select([["", none], ...columns.filter(offered).map(({ name }) => name), ...(lacking ? [[control.value, `${control.value} (not in this file)`]] : [])], control);
}

// A typed number or percentage, or null for none.
export function typedNumber(text, title) {
  try {
    const bare = text?.trim();
    return !bare ? null : bare.endsWith("%") ? Number(`${numberIn(bare.slice(0, -1)).toFixed(12)}e-2`) : numberIn(bare);
  } catch (error) {
    throw new Error(`${title}: ${error.message}`);
  }
}

export const ALERTS = { queue: ["Fraud queue", "Rows, such as 200, or 0.5%"], false_positive_rate: ["Good rows flagged", "A share, such as 1%"] };

// The terms of the figures for rare events.
export function alertTerms(kept, rows) {
  return {
    query: () => ({ ...Object.fromEntries(Object.entries(ALERTS).map(([name, [title]]) => [name, typedNumber(kept[name], title)])), amount_column: kept.amount || null }),
    fields: () => folded("For fraud and other rare events", kept.queue || kept.false_positive_rate || kept.amount, fields(
      Object.entries(ALERTS).map(([name, [title, placeholder]]) => field(title, input({ ...bind(kept, name), placeholder }))),
      field("Column of amounts", columnChoice(rows.columns(), bind(kept, "amount"), "None", ({ kind }) => kind === "number")),
    )),
  };
}

// A form whose answer is a page. The page shows only while the form holds the choices that it was made from.
export function reviewForm({ action, title, path, stem, query, kept }) {
  let made = {};

  async function submit() {
    const choices = JSON.stringify(kept);
    made = { choices, ...(await fetchPage(path, { ...query(), format: "html" })) };
  }

  const onload = ({ target }) => (made.height = `${target.contentDocument.documentElement.offsetHeight + 20}px`);
  const keep = () => save(made.blob, `${stem} ${title}.html`.replace(/[^\p{L}\p{N}.]+/gu, "_"));
  return (...children) => [
    form(submit, ...children, h("button.primary", {}, action)),
    h("div.stack", { "aria-live": "polite" }, made.choices === JSON.stringify(kept) && [frame(title, made, { onload, style: { height: made.height } }), button("Download this page", keep)]),
  ];
}
