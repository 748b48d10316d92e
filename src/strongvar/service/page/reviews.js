// What the views that put a model to a dataset share: choosing the rows, and showing a page that the service made.

import { call, get, save } from "./api.js";
import { acting, button, field, fill, h, select } from "./dom.js";
import { newDataset } from "./upload.js";

export const fileStem = ({ name, version, id }) => `${name} v${version} ${id.slice(0, 6)}`;

export async function framed(title, path, query) {
  const blob = await (await call("GET", path, { query })).blob();
  const src = URL.createObjectURL(blob);
  addEventListener("hashchange", () => URL.revokeObjectURL(src), { once: true });
  // No script can run in it. With an origin of its own, it could not follow its links to its own sections.
  return { blob, frame: h("iframe", { sandbox: "allow-same-origin", title, src }) };
}

// A dataset, and one for each table of events that the model reads. `changed` gets the dataset's columns.
export function rowsPicker(model, datasets, changed = () => {}, upload = "Use another file") {
  const choices = datasets.toReversed().map(({ id, name }) => [id, name]);
  const dataset = select(choices, model.dataset, { onchange: acting(load) });
  const events = Object.keys(model.events).map((name) => [name, select(choices, model.history[name].dataset)]);

  async function load() {
    await changed(dataset.value ? (await get(`/datasets/${dataset.value}`)).columns : []);
  }

  const another = h("details", {}, h("summary", {}, upload), newDataset(({ id, name }) => {
    for (const control of [dataset, ...events.map(([, control]) => control)]) control.append(h("option", { value: id }, name));
    dataset.value = id;
    another.open = false;
    return load();
  }, "Another file"));
  return {
    load,
    another,
    fields: [field("Dataset", dataset), events.map(([name, control]) => field(`Events for ${name}`, control))],
    name: () => dataset.selectedOptions[0].text.replace(/\.\w+$/, ""),
    histories: () => Object.fromEntries(events.map(([name, control]) => [name, control.value])),
    query() {
      if (!dataset.value) throw new Error("First add a file.");
      return { dataset: dataset.value, history: events.map(([name, control]) => `${name}=${control.value}`) };
    },
  };
}

// A form whose answer is a page. The page goes when the form changes, since it would no longer be of what is chosen.
export function reviewForm({ action, title, path, stem, query }, ...children) {
  const result = h("div.stack", { "aria-live": "polite" });
  const onsubmit = acting(async () => {
    const { blob, frame } = await framed(title, path, { ...query(), format: "html" });
    fill(result, frame, button("Download this page", () => save(blob, `${stem} ${title}.html`.replace(/[^\p{L}\p{N}.]+/gu, "_"))));
    frame.onload = () => (frame.style.height = `${frame.contentDocument.documentElement.offsetHeight + 20}px`);
  });
  return [h("form", { onsubmit, onchange: () => fill(result) }, children, h("button.primary", {}, action)), result];
}

export function refill(control, choices) {
  const kept = control.value;
  fill(control, [...select(choices, kept).options]);
}
