// The table of a dataset's columns, where the user corrects how each is read.

import { badge, card, figure, fill, h, hint, percent, select, table } from "./dom.js";

const LISTS = { numeric: "Number or date", categorical: "Category", exclude: "Leave out" };
const ROLES = { group_column: "Group of rows", time_column: "Time of the row", weight_column: "Weight of the row" };
const MOST_SHOWN = 200;

export function columnsCard(correct) {
  let dataset;
  const search = h("input", { type: "search", placeholder: "Find a column", "aria-label": "Find a column", oninput: () => draw(dataset) });
  const body = h("div.columns");

  function draw(next) {
    dataset = next;
    const wanted = dataset.columns.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const shown = wanted.sort((a, b) => Boolean(b.problem) - Boolean(a.problem)).slice(0, MOST_SHOWN);
    const [focused, top] = [document.activeElement.ariaLabel, body.firstChild?.scrollTop];
    fill(body,
      table(["Column", "Understood as", "Examples", "#Missing", "#Distinct", "Correction", "Special codes"], shown.map((column) => row(column, dataset, correct))),
      wanted.length > shown.length && hint(`${figure(wanted.length - shown.length)} more: find them by name.`),
    );
    body.firstChild.scrollTop = top;
    [...body.querySelectorAll("select, input")].find((control) => control.ariaLabel === focused)?.focus();
  }

  const help = hint("Correct any that were misread. Special codes, such as -999, are numbers that stand for no quantity.");
  return { element: card("Columns", h("div.spread", {}, help, search), body), draw };
}

function row(column, dataset, correct) {
  const { name, role } = column;
  const use = role ?? Object.keys(LISTS).find((list) => dataset.settings[list]?.includes(name)) ?? "";
  const correction = select([["", "None"], ...Object.entries({ ...LISTS, ...ROLES })], use, {
    "aria-label": `Correction for ${name}`,
    onchange: () => correct((settings) => usedAs(name, correction.value, settings)),
  });
  const codes = h("input.short", {
    value: column.special.join(", "),
    "aria-label": `Special codes of ${name}`,
    onchange: () => correct((settings) => withCodes(name, codes.value, settings, dataset.columns)),
  });
  return [
    h("b", {}, name),
    understood(column),
    h("span.examples", {}, column.examples.map((example) => h("code", {}, example))),
    column.missing ? percent(column.missing / dataset.rows) : "–",
    figure(column.distinct),
    role !== "target" && correction,
    column.kind === "number" && codes,
  ];
}

function understood({ kind, role, left_out: reason, problem }) {
  if (problem) return [badge("unclear", "failed"), h("small.problem", {}, problem)];
  if (reason) return [badge("left out", "muted"), h("small", {}, reason)];
  return role ? badge(role.replace("_column", ""), "role") : badge(kind);
}

function usedAs(name, use, settings) {
  const changes = {};
  for (const list of Object.keys(LISTS)) {
    changes[list] = [...(settings[list] ?? []).filter((other) => other !== name), ...(use === list ? [name] : [])];
  }
  for (const role of Object.keys(ROLES)) {
    if (use === role) changes[role] = name;
    else if (settings[role] === name) changes[role] = null;
  }
  return changes;
}

function withCodes(name, text, { special = {} }, columns) {
  // Codes that a program gave for all columns become each column's own.
  const own = Array.isArray(special) ? columns.map((column) => [column.name, column.special]) : Object.entries(special);
  const all = [...own.filter(([other]) => other !== name), [name, text.split(/[\s,;]+/).filter(Boolean)]];
  return { special: Object.fromEntries(all.filter(([, codes]) => codes.length)) };
}
