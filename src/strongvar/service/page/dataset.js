// The second step: how the columns were understood, corrections, the target and the method.

import { get, go, remove, send } from "./api.js";
import { columnsCard } from "./columns.js";
import { acting, alertWith, button, card, count, field, fill, h, heading, hint, METHODS, notices, select, when } from "./dom.js";
import { dropZone } from "./upload.js";

// Settings that have controls of their own.
const ELSEWHERE = ["target", "task", "pos_label", "categorical", "numeric", "exclude", "special", "group_column", "time_column", "weight_column"];

export async function datasetView(id) {
  const path = `/datasets/${id}`;
  let [dataset, methods] = await Promise.all([get(path), get("/methods")]);
  const [target, warnings] = [h("div"), h("div")];
  const columns = columnsCard(correct);
  let saved = Promise.resolve();

  // Corrections take turns, since each is worked out from the settings that the last one left.
  function correct(changesTo) {
    const mine = (saved = saved.then(async () => {
      alertWith(null);
      page.setAttribute("aria-busy", "true");
      try {
        dataset = await send("PATCH", path, changesTo(dataset.settings));
      } catch (error) {
        alertWith(error.message);
      }
      if (saved === mine) draw();
    }));
  }

  function draw() {
    page.removeAttribute("aria-busy");
    fill(target, targetFields(dataset, correct));
    fill(warnings, notices(dataset.notices));
    columns.draw(dataset);
  }

  async function start(kind, settings) {
    await saved;
    if (dataset.settings.target === undefined) throw new Error("First choose the column to predict.");
    const faulty = dataset.columns.find((column) => column.problem);
    if (faulty) throw new Error(`First correct ${faulty.name}: pick a correction for it, or add the file again with a file option.`);
    go(`/jobs/${(await send("POST", "/jobs", { dataset: dataset.id, kind, settings })).id}`);
  }

  const files = dataset.parts.length > 1 ? ` from ${dataset.parts.length} files` : "";
  const summary = `${count(dataset.rows, "row")}${files}, ${count(dataset.columns.length, "column")}, added ${when(dataset.created)}`;
  const page = h("div.page", {},
    heading(dataset.name, summary, button("Delete", () => remove(path, "Delete this dataset? Its models stay."))),
    card("What to predict", target),
    warnings,
    columns.element,
    methodCard(methods, start),
    h("details", {}, h("summary", {}, "Add labelled rows"), hint("They need the same columns. Refit a model afterwards to use them."), dropZone(`${path}/rows`, () => go(path))),
  );
  draw();
  return page;
}

function targetFields({ columns, settings, outcome }, correct) {
  const setter = (name, unset = {}) => ({ onchange: ({ target: { value } }) => correct(() => ({ ...unset, [name]: value || null })) });
  const names = [["", "Choose a column"], ...columns.map((column) => column.name)];
  const tasks = [["classification", "A class"], ["regression", "A number"]];
  const problem = columns.find((column) => column.role === "target")?.problem;
  return [
    h("div.fields", {},
      field("Target", select(names, settings.target ?? "", setter("target"))),
      settings.target !== undefined && field("It is", select([["", "Work it out"], ...tasks], settings.task ?? outcome?.task, setter("task", { pos_label: null }))),
      outcome?.classes.length === 2 && field("Event", select(outcome.classes.map(String), String(outcome.event), setter("pos_label")), "The model gives the probability of this class."),
    ),
    problem && h("p.problem", {}, problem),
  ];
}

function methodCard(methods, start) {
  let [kind, controls] = ["fit", []];
  const fields = h("div.fields");
  // What most people look for comes first, then what is this method's own.
  const rank = (name) => (["max_variables", "k"].includes(name) ? 0 : Object.values(methods).filter((options) => name in options).length);

  function choose(method) {
    kind = method;
    const offered = Object.entries(methods[kind]).filter(([name, { form }]) => !ELSEWHERE.includes(name) && form !== "OBJECT");
    offered.sort(([a], [b]) => rank(a) - rank(b));
    controls = offered.map(([name, option]) => [name, option, controlFor(option)]);
    fill(fields, controls.map(([name, option, control]) => field(name, control, option.help)));
  }

  const choices = Object.keys(methods).map((method) =>
    h("label.choice", {},
      h("input", { type: "radio", name: "method", checked: method === kind, onchange: () => choose(method) }),
      h("b", {}, METHODS[method][0]),
      h("small", {}, METHODS[method][1]),
    ),
  );
  const onsubmit = acting(() => {
    const given = controls.filter(([, , control]) => control.value.trim() !== "");
    return start(kind, Object.fromEntries(given.map(([name, option, control]) => [name, typed(option, control.value)])));
  });
  choose(kind);
  const more = h("details", {}, h("summary", {}, "More settings"), fields);
  return card("Method", h("form", { onsubmit }, h("div.choices", {}, choices), more, h("button.primary", {}, "Start")));
}

function controlFor({ type, form, choices }) {
  if (type === "bool") return select([["", "Default"], ["true", "Yes"], ["false", "No"]]);
  if (type === "list") return h("textarea", { rows: 2, placeholder: `${form}, one on each line` });
  if (choices.length) return select([["", "Default"], ...choices]);
  return h("input", type === "str" ? { placeholder: form } : { type: "number", step: type === "int" ? 1 : "any" });
}

function typed({ type }, text) {
  if (type === "list") return text.split("\n").filter((line) => line.trim());
  if (type === "bool") return text === "true";
  return type === "str" ? text : Number(text);
}
