// A part of a report that the service gives as plain data: notes, line charts and tables.

import { figure, percent } from "./format.js";
import { h, hint, table } from "./ui.js";
import { plain } from "./words.js";

const FORMS = { text: String, percent, shaded: percent, count: (value) => figure(Math.round(value)) };
// Of a chart, in its own units.
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 250, 48, 12, 8, 40];

// A cell may come already written.
const shown = (value, form) => (value === null ? "" : typeof value === "string" ? value : (FORMS[form] ?? figure)(value));

export function grid({ title, columns, rows, note }) {
  const forms = Object.values(columns);
  const titles = Object.entries(columns).map(([name, form]) => (form === "text" ? name : `#${name}`));
  return h("figure", {}, h("figcaption", {}, title), table(titles, rows.map((row) => row.map((value, at) => shown(value, forms[at])))), note && hint(note));
}

export const notes = (section) => section.notes.map((note) => h("p", {}, plain(note)));

// Round steps from the least value, or just below, to the greatest, or just above.
export function ticks(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 1) / 5;
  const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(least / step);
  return Array.from({ length: Math.max(Math.ceil(most / step) - first, 1) + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

export function chart({ title, x: across, form, lines }) {
  const all = Object.entries(lines);
  const [xs, ys] = [ticks(all.flatMap(([, [own]]) => own)), ticks([0, ...all.flatMap(([, [, own]]) => own)])];
  const x = (value) => LEFT + ((WIDTH - LEFT - RIGHT) * (value - xs[0])) / (xs.at(-1) - xs[0]);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * (value - ys[0])) / (ys.at(-1) - ys[0]);
  // From blue for the first line to orange for the last, so that a trend over vintages shows.
  const colour = (at) => `hsl(${215 + (175 * at) / Math.max(all.length - 1, 1)} 65% 45%)`;
  return h("figure.chart", {},
    h("figcaption", {}, title),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
      ys.map((at) => [h("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(at), y2: y(at) }), h("text", { x: LEFT - 6, y: y(at) + 4, "text-anchor": "end" }, shown(at, form))]),
      xs.map((at) => h("text", { x: x(at), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, String(at))),
      h("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, across),
      all.map(([name, [own, values]], at) => h("polyline", { points: own.map((value, n) => `${x(value)},${y(values[n])}`).join(" "), style: { stroke: colour(at) } }, h("title", {}, name))),
    ),
    h("div.legend", {}, all.map(([name], at) => h("small", { style: { borderColor: colour(at) } }, name))),
  );
}
