// The table of a dataset's columns, where the user corrects how each is read.

import { badge, card, entry, figure, fill, h, hint, percent, redraw, select, table } from "./dom.js";
import { placesFields } from "./target.js";
import { plain } from "./words.js";

const LISTS = { numeric: "Number or date", categorical: "Category", text: "Free text", exclude: "Leave out", protected: "Protected" };
const ROLES = {
  group_column: "Group of rows",
  time_column: "Time of the row",
  weight_column: "Weight of the row",
  exposure_column: "Exposure of the row",
  champion: "Today's score",
};
const MOST_SHOWN = 200;

// The rows are built once and then brought up to date, so that no answer from the service wipes what is being typed.
export function columnsCard(correct, refused) {
  let [dataset, shown] = [null, []];
  const rows = new Map();
  const search = h("input", { type: "search", placeholder: "Find a column", "aria-label": "Find a column", oninput: list });
  const [body, places] = [h("div.columns"), h("div.stack")];

  function list() {
    const wanted = dataset.columns.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    shown = wanted.sort((a, b) => Boolean(b.problem) - Boolean(a.problem)).slice(0, MOST_SHOWN).map(({ name }) => name);
    for (const name of shown) if (!rows.has(name)) rows.set(name, row(name, correct, refused));
    update();
    fill(body,
      table(["Column", "Understood as", "Correction", "Special codes", "#Missing", "#Distinct", "Examples"], shown.map((name) => rows.get(name).cells), "flowing"),
      wanted.length > shown.length && hint(`${figure(wanted.length - shown.length)} more: find them by name.`),
    );
  }

  function update() {
    for (const column of dataset.columns) rows.get(column.name)?.update(column, dataset);
  }

  function draw(next) {
    const first = !dataset;
    dataset = next;
    (first ? list : update)();
    redraw(places, placesFields(dataset, correct));
  }

  const help = hint("Correct any that were misread. Special codes, such as -999, are numbers that stand for no quantity.");
  return { element: card("Columns", h("div.spread", {}, help, search), body, h("details", {}, h("summary", {}, "Places on a map"), places)), draw };
}

function row(name, correct, refused) {
  let [column, columns, typing] = [null, [], false];
  const [useName, codesName] = [`Correction for ${name}`, `Special codes of ${name}`];
  const use = select([["", "None"], ...Object.entries({ ...LISTS, ...ROLES })], "", { "aria-label": useName });
  const codes = h("input.short", { "aria-label": codesName, oninput: () => (typing = true) });
  const [state, fault, missing, distinct, examples] = ["span", "small.problem", "span", "span", "span.examples"].map((tag) => h(tag));
  use.onchange = ({ target: { value } }) => correct((settings) => usedAs(name, value, settings), useName);
  codes.onchange = ({ target: { value } }) => {
    typing = false;
    correct((settings) => withCodes(name, codesIn(value, column.range), settings, columns), codesName);
  };

  function update(now, { settings, rows, columns: all }) {
    [column, columns] = [now, all];
    const [role] = Object.keys(ROLES).filter((key) => settings[key] === name);
    const lists = Object.keys(LISTS).filter((list) => settings[list]?.includes(name));
    if (!refused.has(useName)) use.value = role ?? lists.at(-1) ?? "";
    if (!refused.has(codesName) && !typing) codes.value = (entry(settings.special, name) ?? column.special).join("; ");
    use.hidden = column.role === "target";
    codes.hidden = column.kind !== "number" && !codes.value;
    fill(state, understood(column, lists));
    fill(fault, plain(refused.get(codesName) ?? refused.get(useName) ?? ""));
    fill(missing, column.missing ? percent(column.missing / rows) : "none");
    fill(distinct, figure(column.distinct));
    fill(examples, column.examples.map((example) => h("code", {}, example)));
  }

  return { cells: [h("b", {}, name), state, use, [codes, fault], missing, distinct, examples], update };
}

function understood({ kind, role, prose, left_out: reason, problem }, lists) {
  if (problem) return [badge("unclear", "failed"), role !== "target" && h("small.problem", {}, plain(problem))];
  if (role) return badge(role.replace("_column", ""), "role");
  if (lists.includes("protected")) return badge("protected", "role");
  return reason ? [badge("left out", "muted"), h("small", {}, plain(reason))] : badge(prose ? "text" : kind);
}

function usedAs(name, use, settings) {
  const changes = {};
  for (const list of Object.keys(LISTS)) {
    const names = [...(settings[list] ?? []).filter((other) => other !== name), ...(use === list ? [name] : [])];
    changes[list] = names.length ? names : null;
  }
  for (const role of Object.keys(ROLES)) {
    if (use === role) changes[role] = name;
    else if (settings[role] === name) changes[role] = null;
  }
  return changes;
}

// A comma between digits may part codes, thousands or decimals. The column's own range settles 998,999.
function codesIn(text, range) {
  return text.replaceAll("−", "-").split(/[;\s]+|,(?=[\s-]|$)/).filter(Boolean).flatMap((word) => {
    const whole = word.replaceAll(",", "");
    const fits = !range || Math.abs(whole) <= 100 * Math.max(...range.map(Math.abs)) || /^-?\d{1,2},/.test(word);
    if (/^-?\d{1,3}(,\d{3})+(\.\d+)?$/.test(word) && fits) return [whole];
    if (/^-?\d+,\d+$/.test(word) && !/^\d{3},\d{3}$/.test(word)) {
      throw new Error(`${word} is unclear: write ${word.replace(",", "; ")} for two codes, or ${word.replace(",", ".")} for one`);
    }
    const parts = word.split(",");
    if (parts.some((part) => part === "" || !Number.isFinite(Number(part)))) throw new Error(`${word} is no number`);
    return parts;
  });
}

function withCodes(name, codes, { special = {} }, columns) {
  // Codes that a program gave for all columns become each column's own.
  const own = Array.isArray(special) ? columns.map((column) => [column.name, column.special]) : Object.entries(special);
  const all = [...own.filter(([other]) => other !== name), [name, codes]];
  return { special: Object.fromEntries(all.filter(([, given]) => given.length)) };
}
