// Choosing where to approve: on the curve of the bad rate or of the profit, by a typed score, or by a fraud queue.

import { inquiry, send } from "./api.js";
import { figure, percent } from "./format.js";
import { ALERTS, rowsPicker, typedNumber } from "./reviews.js";
import { confirmation, confirmed, draftOf, signing } from "./saving.js";
import { ticks } from "./section.js";
import { bind } from "./state.js";
import { actions, button, card, field, fields, h, hint, input, lateInput, notices, tile } from "./ui.js";

const STAKES = { gain: "A good loan earns", loss: "A bad loan costs" };
// The share that is approved until the user or the model says otherwise.
const USUAL_RATE = 0.8;
const fine = (share) => `${(100 * share).toFixed(2)}%`;
const TILES = {
  approval_rate: ["Approved", percent],
  bad_rate: ["Bad rate, approved", percent],
  declined_bad_rate: ["Bad rate, declined", percent],
  profit: ["Profit for each applicant", (value) => figure(value, 2)],
  declined_rate: ["Flagged", fine],
  recall: ["Of the bad, caught", percent],
  false_positive_rate: ["Of the good, flagged", fine],
};

export async function cutoffTab({ model, path, datasets, family }) {
  // The cut-off is chosen in one `way`, by the `typed` number. It starts as the model's own.
  const kept = await draftOf(model, "cutoff", { way: "score", typed: String(model.cutoff ?? ""), gain: "", loss: "" });
  const [rows, signed, points] = [rowsPicker(model, datasets, kept), signing(model, kept, family), model.kind === "scorecard"];
  const ways = { score: [points ? "Approve from points" : "Approve up to probability"], ...ALERTS };
  const choose = (way, typed) => Object.assign(kept, { way, typed: String(typed) });

  function stakes() {
    const amount = (name) => (/^[-+\d.,\s]+$/.test(kept[name]) && !rows.columns().some((column) => column.name === kept[name].trim()) ? typedNumber(kept[name], STAKES[name]) : kept[name].trim());
    const given = Object.keys(STAKES).filter((name) => kept[name].trim());
    return given.length === 2 ? Object.fromEntries(given.map((name) => [name, amount(name)])) : {};
  }

  // What the choices come to, as far as the service has answered: the figures, the chosen `row`, and the `request` that saves it.
  function reckoned() {
    const number = typedNumber(kept.typed, ways[kept.way][0]);
    const limit = kept.way !== "score" && number !== null ? { [kept.way]: number } : null;
    const query = { ...rows.query(), ...stakes(), ...limit, ...confirmed(model, kept) };
    const { value: found, error } = inquiry(`${path}/cutoffs`, query);
    if (!found) return { error };
    const curve = found.curve.filter((row) => row.cutoff !== null);
    // Rows without outcomes cannot measure a version, so the rows of the fit do.
    const request = (cutoff) => ({ ...(found.outcomes && rows.form()), changes: confirmed(model, kept), cutoff: { ...cutoff, ...stakes() } });
    if (limit && !found.outcomes) return { found, curve, error: "A queue is chosen on a file with outcomes. Here, type a cut-off or pick one on the curve." };
    const limited = limit && inquiry(`${path}/edit/preview`, request(limit), (...asked) => send("POST", ...asked));
    const score = limited ? limited.value?.cutoff : (number ?? nearest(curve, USUAL_RATE).cutoff);
    if (score === undefined) return { found, curve, error: limited.error };
    const listed = curve.find((row) => row.cutoff === score);
    const exact = listed ? {} : inquiry(`${path}/cutoffs`, { ...query, score });
    const row = listed ?? exact.value?.chosen;
    return { found, curve, row, error: exact.error, request: row && request(limit ?? { score: row.cutoff }) };
  }

  function attempted() {
    try {
      return reckoned();
    } catch (error) {
      return { error: error.message };
    }
  }

  function save() {
    const { request, error } = attempted();
    if (!request) throw new Error(error ?? "The figures of this cut-off are not there yet. Look at them, and save again.");
    return signed.save(request);
  }

  function chooser(curve, row) {
    const pick = (rate) => choose("score", nearest(curve, rate).cutoff);
    const at = curve.indexOf(nearest(curve, row?.approval_rate ?? USUAL_RATE));
    const plots = [["bad_rate", "Bad rate of the approved"], ["profit", TILES.profit[0]]].filter(([name]) => curve.some((one) => one[name] !== null));
    const slider = { type: "range", min: 0, max: curve.length - 1, value: at, set: (to) => choose("score", curve[to].cutoff), "aria-valuetext": `${percent(curve[at].approval_rate)} approved` };
    return [h("div.plots", {}, plots.map(([name, title]) => plot(curve.filter((one) => one[name] !== null), name, title, row, pick))), field("Share to approve", input(slider))];
  }

  return () => {
    const { found, curve, row, error } = attempted();
    const best = curve?.reduce((most, one) => (one.profit > (most?.profit ?? 0) ? one : most), null);
    const way = ([name, [title, placeholder]]) => field(title, lateInput({ placeholder, value: kept.way === name && kept.typed ? kept.typed : name === "score" ? String(row?.cutoff ?? "") : "", set: (text) => choose(name, text.trim()) }));
    const half = Boolean(kept.gain.trim()) !== Boolean(kept.loss.trim()) && "The profit needs both a gain and a loss.";
    const tiles = row && Object.entries(TILES).filter(([name]) => (row[name] ?? null) !== null).map(([name, [title, written]]) => tile(title, written(row[name])));
    return card("Cut-off",
      hint("Approving more lets more bad loans in. With a gain and a loss, the profit shows too."),
      fields(rows.fields(), Object.entries(STAKES).map(([name, title]) => field(title, lateInput({ ...bind(kept, name), placeholder: "An amount, or a column" })))),
      rows.another(),
      notices([error, half, ...(found?.notes ?? [])].filter(Boolean)),
      confirmation(model, kept, error),
      h("div.stack", {}, curve && chooser(curve, row)),
      fields(Object.entries(ways).map(way)),
      h("div.tiles", { "aria-live": "polite" }, row && [tile("Cut-off", String(row.cutoff)), tiles]),
      signed.fields(),
      actions(button("Save as a new version", save, "primary"), best && button("Go to the most profit", () => choose("score", best.cutoff))),
    );
  };
}

const nearest = (curve, rate) => curve.reduce((best, row) => (Math.abs(row.approval_rate - rate) < Math.abs(best.approval_rate - rate) ? row : best));

// One measure by the approval rate. `pick` gets the rate under the pointer.
function plot(curve, measure, title, chosen, pick) {
  const [left, right, top, bottom] = [56, 400, 10, 190];
  const marks = ticks([0, ...curve.map((row) => row[measure])]);
  const x = (rate) => left + rate * (right - left);
  const y = (value) => bottom - ((value - marks[0]) / (marks.at(-1) - marks[0])) * (bottom - top);

  function point({ currentTarget: svg, buttons, clientX, clientY }) {
    if (buttons) pick((new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse()).x - left) / (right - left));
  }

  return h("figure", {},
    h("figcaption", {}, title),
    h("svg", { viewBox: "0 0 420 230", role: "img", "aria-label": `${title}, by the share approved`, onpointerdown: point, onpointermove: point },
      marks.map((value) => [h("line", { x1: left, x2: right, y1: y(value), y2: y(value) }), h("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, TILES[measure][1](value))]),
      [0, 0.25, 0.5, 0.75, 1].map((rate) => h("text", { x: x(rate), y: bottom + 16, "text-anchor": "middle" }, `${100 * rate}%`)),
      h("text", { x: x(0.5), y: bottom + 34, "text-anchor": "middle" }, "Share approved"),
      h("polyline", { points: curve.map((row) => `${x(row.approval_rate)},${y(row[measure])}`).join(" ") }),
      chosen && h("line.chosen", { x1: x(chosen.approval_rate), x2: x(chosen.approval_rate), y1: top, y2: bottom }),
      chosen && chosen[measure] !== null && h("circle", { r: 5, cx: x(chosen.approval_rate), cy: y(chosen[measure]) }),
    ),
  );
}
