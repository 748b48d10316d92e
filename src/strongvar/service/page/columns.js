// The table of a dataset's columns, where the user corrects how each is read, and says what it is.

import { download, send, upload } from "./api.js";
import { entryOf, LISTS, ROLES, usedAs, useOf, USES, withEntries } from "./corrections.js";
import { entry, figure, percent } from "./format.js";
import { alertWith, bind, draft } from "./state.js";
import { actions, badge, button, card, field, fields, folded, h, hint, input, lateInput, select, table } from "./ui.js";
import { dropZone } from "./upload.js";
import { plain, stemOf } from "./words.js";

const UNITS = ["money", "count", "duration", "age", "share", "score", "measure", "flag", "date", "code", "unknown"];
const DIRECTIONS = [["", "Work it out"], ["up", "Only rises with it"], ["down", "Only falls with it"]];
const MOST_SHOWN = 200;

export function columnsCard(state, screenForm) {
  const view = draft(`columns ${state.dataset.id}`);
  const finding = {};
  const zone = dropZone((file) => state.change(() => upload(`${state.path}/dictionary`, file)), { name: "Dictionary file", kinds: "CSV or Excel" });
  const side = (text, words) => h("button.small", { type: "button", "aria-pressed": Boolean(view.words) === words, onclick: () => (view.words = words) }, text);
  return () => {
    // Those with a problem come first if they would otherwise be out of sight.
    const { columns } = state.dataset;
    const ordered = columns.length > MOST_SHOWN ? columns.toSorted((a, b) => Boolean(b.problem) - Boolean(a.problem)) : columns;
    const { shown, search, more } = found(ordered, finding, (column) => column.name);
    const [titles, row, help] = view.words
      ? [["Column", "Description", "Unit", "The prediction"], describedRow, "Formulas add only like units. A description stands for the name in sentences and reasons."]
      : [["Column", "Understood as", "Correction", "Special codes", "#Missing", "#Distinct", "Examples"], readRow, "Correct any that were misread. Special codes, such as -999, are numbers that stand for no quantity."];
    return card("Columns",
      h("div.spread", {}, actions(side("How they are read", false), side("Units and descriptions", true)), search),
      hint(help),
      h("div.columns", { key: titles[1] }, table(titles, shown.map((column) => row(state, column)), "flowing", shown.map(({ name }) => name)), more),
      screenForm(),
      folded("The dictionary as a file", false,
        hint("It has each column's description, unit, direction, special codes and use. Fill it in with a spreadsheet, and drop it here."),
        button("Download the dictionary", () => download(`${state.path}/dictionary`, {}, `${stemOf(state.dataset)} dictionary`)),
        zone(),
      ),
      placesForm(state, view),
    );
  };
}

// Of a long list, the first that match what is typed in the `search` box.
export function found(all, finding, nameOf) {
  const wanted = all.filter((one) => nameOf(one).toLowerCase().includes((finding.text ?? "").toLowerCase()));
  return {
    shown: wanted.slice(0, MOST_SHOWN),
    search: input({ ...bind(finding, "text"), type: "search", placeholder: "Find a column", "aria-label": "Find a column" }),
    more: wanted.length > MOST_SHOWN && hint(`${figure(wanted.length - MOST_SHOWN)} more: find them by name.`),
  };
}

function readRow(state, column) {
  const { name, role, kind, missing, distinct, examples, range } = column;
  const { settings, rows } = state.dataset;
  const use = state.setting(`Correction for ${name}`, useOf(name, settings), (value, now) => usedAs(name, value, now.settings));
  // Another column's role is barred, or the arrow keys would take it away in passing.
  const roles = Object.entries(ROLES).map(([key, text]) => [key, text, (settings[key] ?? name) !== name]);
  const stored = entry(settings.special, name)?.join("; ") ?? entryOf(name, settings).special ?? column.special.join("; ");
  const codes = state.setting(`Special codes of ${name}`, stored, (text, now) => withCodes(name, codesIn(text, range), now));
  const problems = [use, codes].map((control) => state.unsaved[control["aria-label"]]?.problem).filter(Boolean);
  return [
    h("b", {}, name),
    understood(column, useOf(name, settings)),
    role !== "target" && select([["", "None"], ...Object.entries({ ...LISTS, ...USES }), ...roles], use),
    [(kind === "number" || codes.value) && lateInput({ ...codes, class: "short" }), problems.map((text) => h("small.problem", {}, plain(text)))],
    missing ? percent(missing / rows) : "none",
    figure(distinct),
    h("span.examples", {}, examples.map((example) => h("code", {}, example))),
  ];
}

function describedRow(state, { name, role, kind, unit }) {
  const said = entryOf(name, state.dataset.settings);
  const bound = (title, key) => state.setting(`${title} of ${name}`, said[key] ?? "", (text, now) => withEntries([[name, { [key]: text }]], now.settings));
  if (role === "target") return [h("b", {}, name), badge("target", "role"), null, null];
  return [
    h("b", {}, name),
    lateInput({ ...bound("Description", "description"), class: "wide" }),
    select([["", unit ? `Guess: ${unit}` : "None"], ...UNITS], bound("Unit", "unit")),
    (kind === "number" || said.direction) && select(DIRECTIONS, bound("Direction", "direction")),
  ];
}

function understood({ kind, role, prose, left_out: reason, problem }, use) {
  if (problem) return [badge("unclear", "failed"), role !== "target" && h("small.problem", {}, plain(problem))];
  if (role) return badge(role.replace("_column", ""), "role");
  if (use === "protected") return badge("protected", "role");
  return reason ? [badge("left out", "muted"), h("small", {}, use === "later" ? "not known at the decision" : plain(reason))] : badge(prose ? "text" : kind);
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

function withCodes(name, codes, { settings, columns }) {
  // Codes that a program gave for all columns become each column's own.
  const own = Array.isArray(settings.special) ? columns.map((column) => [column.name, column.special]) : Object.entries(settings.special ?? {});
  const all = [...own.filter(([other]) => other !== name), [name, codes]].filter(([, given]) => given.length);
  return { special: all.length ? Object.fromEntries(all) : null, ...withEntries([[name, { special: "" }]], settings) };
}

function placesForm(state, view) {
  const { columns, settings: { places = [] } } = state.dataset;
  const numbers = [["", "Choose a column"], ...columns.filter((column) => column.kind === "number").map((column) => column.name)];
  const others = (all, place) => (all ?? []).filter((other) => JSON.stringify(other) !== JSON.stringify(place));
  const store = (alter) => state.change(({ settings }) => {
    const next = alter(settings.places);
    return send("PATCH", state.path, { places: next.length ? next : null });
  });

  async function pair(key, name) {
    view[key] = name;
    const place = [view.latitude, view.longitude];
    if (!place.every(Boolean)) return;
    view.latitude = view.longitude = "";
    if (place[0] === place[1]) throw new Error("A place needs two columns.");
    alertWith(null);
    await store((all) => [...others(all, place), place]);
  }

  const half = (key) => select(numbers, { value: view[key] ?? "", set: (name) => pair(key, name) });
  return folded("Places on a map", places.length > 0,
    places.map((place) => actions(h("code", {}, place.join(", ")), button("Remove", () => store((all) => others(all, place)), "plain", `Remove ${place.join(", ")}`))),
    fields(field("Latitude", half("latitude"), "Columns with names such as lat and lon are recognised without this."), field("Longitude", half("longitude"))),
  );
}
