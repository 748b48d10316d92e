// Scoring one record by hand. It does not count as traffic.

import { send } from "./api.js";
import { acting, bar, card, field, figure, fill, h, hint, percent, table } from "./dom.js";

export function recordTab(model, path) {
  const inputs = model.columns.map((column, at) => h("input", { value: column.examples[0] ?? "", list: `examples-${at}` }));
  const fields = model.columns.map(({ name, examples }, at) => [
    field(name, inputs[at]),
    h("datalist", { id: `examples-${at}` }, examples.map((value) => h("option", { value }))),
  ]);
  const result = h("div", { "aria-live": "polite" }, hint("The score appears here."));
  const onsubmit = acting(async () => {
    const record = Object.fromEntries(model.columns.map(({ name }, at) => [name, inputs[at].value || null]));
    const ask = (include) => send("POST", `${path}/predict`, record, { include, drift: false });
    fill(result);
    const plain = await ask(model.includes.filter((name) => name !== "contributions" && name !== "margin").join());
    const parts = Object.entries(await ask("contributions")).filter(([name]) => !Object.hasOwn(plain, name));
    fill(result, answer(plain, model.outcome), contributions(parts, model.outcome));
  });
  const form = h("form", { onsubmit }, h("div.spread", {}, hint("Leave a field empty for a missing value."), h("button.primary", {}, "Score")), h("div.fields.tight", {}, fields));
  return h("div.pair", {}, card("Record", form), card("Result", result));
}

function answer(outputs, { event }) {
  const isReason = ([name]) => name.startsWith("reason_");
  const tiles = Object.entries(outputs).filter((output) => !isReason(output)).map(([name, value]) => {
    const title = name === "probability" ? `probability of ${event}` : name.replace("probability_", "probability of ");
    const text = name.startsWith("probability") ? percent(value) : name === "label" ? String(value) : figure(value);
    return h("div.tile", {}, h("small", {}, title), h("output", {}, text));
  });
  const reasons = Object.entries(outputs).filter(isReason).filter(([, reason]) => reason);
  return [h("div.tiles", {}, tiles), reasons.length > 0 && [h("h3", {}, `Reasons that point to ${event}`), h("ol.reasons", {}, reasons.map(([, reason]) => h("li", {}, reason)))]];
}

function contributions(parts, { task }) {
  parts.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = parts.map(([name, value]) => [h("code", {}, name), figure(value, 3), bar(value, Math.abs(parts[0][1]), true)]);
  return rows.length > 0 && [h("h3", {}, "Contributions"), table(["Variable", task === "regression" ? "#Effect" : "#Log-odds", ""], rows)];
}
