// Scoring one record by hand. It does not count as traffic.

import { get, send } from "./api.js";
import { entry, figure, percent, signed } from "./format.js";
import { bind, draft, redraw } from "./state.js";
import { bar, card, field, form, h, hint, input, table, tile } from "./ui.js";
import { eventOf, plain } from "./words.js";

export async function recordTab({ model, path }) {
  const levels = await get(`${path}/levels`);
  // All versions share the record, so that it can be tried on each.
  const kept = draft(`record ${model.family}`);
  const control = ({ name, examples }) => bind(kept, `value of ${name}`, examples[0] ?? "");
  const record = () => Object.fromEntries(model.columns.map((column) => [column.name, control(column).value.trim() || null]));
  let scored = null;

  async function score() {
    const sent = record();
    scored = { sent, ...(await send("POST", `${path}/explain`, sent)) };
    await redraw();
    const [asked, result] = document.querySelectorAll(".pair > .card");
    result?.scrollIntoView({ block: result.offsetLeft > asked.offsetLeft ? "nearest" : "start" });
  }

  return () => {
    const now = record();
    const readingOf = (name) => scored && entry(scored.sent, name) === entry(now, name) && entry(scored.readings, name);
    const entries = model.columns.map((column, at) => {
      const { as, doubt, refused } = readingOf(column.name) || {};
      return h("div", {},
        field(column.name, input({ ...control(column), list: `levels-${at}`, autocomplete: "off" })),
        h("datalist", { id: `levels-${at}` }, (entry(levels, column.name) ?? []).map((value) => h("option", { value }))),
        h(refused || doubt ? "small.problem" : "small", {}, refused ? plain(refused) : readingOf(column.name) && `Read as ${as}${doubt && `: ${doubt}`}`),
      );
    });
    const current = JSON.stringify(scored?.sent) === JSON.stringify(now);
    return h("div.pair", {},
      card("Record", form(score, hint("Leave a field empty for a missing value."), h("div.fields.tight", {}, entries), h("button.primary", {}, "Score"))),
      card("Result", h("div.stack", { "aria-live": "polite" }, current ? resultOf(scored, model) : hint("Press Score for this record's result."))),
    );
  };
}

function resultOf(found, model) {
  const doubts = Object.entries(found.readings).flatMap(([name, { as, doubt, refused }]) => (refused ? [`${name}: ${plain(refused)}`] : doubt ? [`${name} is ${as}: ${doubt}`] : []));
  return [doubts.length > 0 && h("ul.notices", {}, doubts.map((text) => h("li", {}, text))), found.outputs && [answer(found.outputs, model), lineByLine(found, model)]];
}

function answer(outputs, model) {
  const { outcome: { classes, event }, settings: { target }, cutoff } = model;
  const tiles = classes.length > 2
    ? classes.map((name, at) => tile(`Probability that ${eventOf(model, name)}`, percent(Object.values(outputs)[at])))
    : [classes.length ? tile(`Probability that ${eventOf(model)}`, percent(outputs.probability)) : tile(`Predicted ${target}`, figure(outputs.value))];
  if (outputs.points !== undefined) tiles.unshift(tile("Points", figure(outputs.points)));
  if (outputs.grade !== undefined) tiles.push(tile("Grade", outputs.grade));
  if (cutoff !== null) tiles.push(tile(`At the cut-off of ${cutoff}`, outputs.label === event ? "Decline" : "Approve"));
  const reasons = [1, 2, 3, 4].map((at) => [outputs[`reason_${at}`], outputs[`reason_code_${at}`]]).filter(([words]) => words);
  const listed = h("ol.reasons", {}, reasons.map(([words, code]) => h("li", {}, words, code && ` (${code})`)));
  return [h("div.tiles", {}, tiles), reasons.length > 0 && h("div", {}, h("h3", {}, `Reasons that point to ${eventOf(model)}`), listed)];
}

function lineByLine({ base, lines, outputs }, { kind, outcome: { classes } }) {
  const points = kind === "scorecard";
  const values = (line) => (points ? [line.points] : line.contributions);
  const titles = points ? ["#Points"] : classes.length > 2 ? classes.map((name) => `#${name}`) : [classes.length ? "#Log-odds" : "#Effect"];
  const largest = Math.max(...lines.map((line) => Math.abs(values(line)[0])));
  const rows = lines.map((line) => [
    [h("code", {}, line.variable), h("small", {}, line.bin)],
    ...values(line).map((value) => signed(value, 3)),
    titles.length === 1 && bar(values(line)[0], largest, points ? -1 : 1),
  ]);
  const totals = points ? [outputs.points] : base.contributions.map((start, at) => lines.reduce((sum, line) => sum + line.contributions[at], start));
  const edge = (title, numbers) => [h("b", {}, title), ...numbers.map((value) => h("b", {}, figure(value, 3))), ""];
  return table(["Variable and bin", ...titles, ""], [edge("Base", values(base)), ...rows, edge("Total", totals)]);
}
