// The method and its settings.

import { acting, card, draft, field, fill, h, lines, select } from "./dom.js";
import { label, METHODS } from "./words.js";

// Settings that have controls of their own.
const ELSEWHERE = `target task pos_label skip_label loss categorical numeric text places exclude protected special champion
  group_column time_column weight_column exposure_column`.split(/\s+/);

const EXAMPLES = { COLUMNS: "income", FORMULA: "debt / income", "COLUMNS=up|down": "income=down", "REASON=TEXT": "debt=Debts are high" };

export function methodCard(dataset, methods, models, start) {
  const typed = draft(`method ${dataset.id}`);
  let [kind, controls] = [typed.get("method") ?? "fit", []];
  const fields = h("div.fields");
  const name = typed.bind("name", h("input"));
  const more = h("details", {}, h("summary", {}, "More settings"), fields);
  // What most people look for comes first, then what is this method's own.
  const rank = (key) => (["max_variables", "k"].includes(key) ? 0 : Object.values(methods).filter((options) => key in options).length);

  function choose(method) {
    typed.set("method", (kind = method));
    const offered = Object.entries(methods[kind]).filter(([key, { form }]) => !ELSEWHERE.includes(key) && form !== "OBJECT");
    offered.sort(([a], [b]) => rank(a) - rank(b));
    controls = offered.map(([key, option]) => [key, option, typed.bind(`setting ${key}`, controlFor(option))]);
    fill(fields, controls.map(([key, option, control]) => field(label(key), control, option.help)));
    more.open ||= controls.some(([, , control]) => control.value);
    name.placeholder = unusedName(`${METHODS[kind][0]} on ${dataset.name.replace(/\.\w+$/, "")}`, models);
  }

  const choices = Object.keys(methods).map((method) =>
    h("label.choice", {},
      h("input", { type: "radio", name: "method", checked: method === kind, onchange: () => choose(method) }),
      h("b", {}, METHODS[method][0]),
      h("small", {}, METHODS[method][1]),
    ),
  );
  const onsubmit = acting(async () => {
    const given = controls.filter(([, , control]) => control.value.trim() !== "");
    const settings = Object.fromEntries(given.map(([key, option, control]) => [key, valueOf(option, control.value)]));
    await start(kind, settings, name.value.trim() || name.placeholder);
    typed.set("name", "");
  });
  choose(kind);
  const naming = h("div.narrow", {}, field("Name of the result", name));
  return card("Method", h("form", { onsubmit }, h("div.choices", {}, choices), more, naming, h("button.primary", {}, "Start")));
}

function unusedName(stem, models, number = 1) {
  const name = number > 1 ? `${stem} (${number})` : stem;
  return models.some((model) => model.name === name) ? unusedName(stem, models, number + 1) : name;
}

function controlFor({ type, form, choices, default: usual }) {
  const unless = (shown) => (usual === null ? "Default" : `Default: ${shown}`);
  if (type === "bool") return select([["", unless(usual ? "yes" : "no")], ["true", "Yes"], ["false", "No"]]);
  if (type === "list") return h("textarea", { rows: 2, placeholder: `None. One on each line, such as ${EXAMPLES[form] ?? form}` });
  if (choices.length) return select([["", unless(usual)], ...choices]);
  return h("input", { placeholder: unless(usual), ...(type !== "str" && { type: "number", step: type === "int" ? 1 : "any" }) });
}

function valueOf({ type }, text) {
  if (type === "list") return lines(text);
  if (type === "bool") return text === "true";
  return type === "str" ? text : Number(text);
}
