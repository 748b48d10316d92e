// A model's history: what each change cost, and what each version changed in which.

import { count, figure, percent, signed, when } from "./format.js";
import { datasetLink } from "./lists.js";
import { card, h, table } from "./ui.js";
import { headline } from "./words.js";

const described = ({ edit, author, reason }) => h("p", {}, edit, (author || reason) && h("small", {}, [author, reason].filter(Boolean).join(": ")));

export function costTable(edits) {
  const rates = edits.some((edit) => "approval_rate_before" in edit) ? { approval_rate: "#Approved", bad_rate: "#Bad rate" } : {};
  const moved = (edit, rate) => (`${rate}_before` in edit ? ["before", "after"].map((side) => (edit[`${rate}_${side}`] === null ? "–" : percent(edit[`${rate}_${side}`]))).join(" to ") : "");
  const measured = edits.some(({ before }) => before !== undefined) ? ["Measured by", "#After", "#Difference"] : [];
  const cost = ({ metric, sample, before, after, reach }) =>
    before === undefined ? measured.map(() => "") : [`${metric}, ${sample}`, figure(after), `${signed(after - before)} ± ${figure(reach)}`];
  const rows = edits.map((edit) => [described(edit), ...cost(edit), ...Object.keys(rates).map((rate) => moved(edit, rate))]);
  return table(["Change", ...measured, ...Object.values(rates)], rows, "flowing");
}

export function parentLink({ parent }, family) {
  const found = family.find(({ id }) => id === parent);
  return found ? h("a", { href: `#/models/${parent}` }, `version ${found.version}`) : "a deleted version";
}

function changesOf(model, family, datasets) {
  const parent = family.find(({ id }) => id === model.parent);
  const own = model.edits.slice(parent?.edits.length ?? 0).map(described);
  const learned = (verb) => h("p", {}, `${verb} on ${count(model.rows, "row")} of `, datasetLink(model.dataset, datasets));
  if (parent) return own.length ? own : learned("refitted");
  return [learned("fitted"), own];
}

export function versionsCard(model, family, datasets) {
  const rows = family.toReversed().map((other) => [
    [other.id === model.id ? h("b", {}, `Version ${other.version}`) : h("a", { href: `#/models/${other.id}` }, `Version ${other.version}`), h("small", {}, when(other.created))],
    other.parent ? parentLink(other, family) : "",
    changesOf(other, family, datasets),
    headline(other),
    other.id !== model.id && h("a", { href: `#/compare/${model.id}/${other.id}` }, "Side by side"),
  ]);
  return card("Versions", h("div.versions", {}, table(["Version", "Made from", "What changed", "On unseen rows", ""], rows, "flowing")));
}
