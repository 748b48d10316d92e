// One variable's bins: dragging and typing cuts, merging neighbours, moving levels, and points by hand.

import { figure, numberIn, percent } from "./format.js";
import { bind, redraw } from "./state.js";
import { bar, button, field, fields, h, hint, lateInput, select, table } from "./ui.js";

const MOST_CHIPS = 30;
// A cut that the arrow keys move is tried once they have rested this long.
const REST_MILLISECONDS = 600;

// A curve's last knot may lie beyond all rows, and a bin needs some.
const usedCuts = ({ cuts, bins, curve }) => cuts.filter((_, at) => !curve || bins[at + 1].share);

// The `levels` join the group of the level `beside`, or else make one.
const moved = (levels, beside) => ({ groups }) => groups
  .map((group) => [...group.filter((level) => !levels.includes(level)), ...(group.includes(beside) ? levels : [])])
  .concat(beside === undefined ? [levels] : []).filter((group) => group.length);

// Gives what draws a variable. `rebin` takes a function from the variable, as earlier changes leave it, to its new bins.
export function binsEditor(points) {
  // The cut that is `moving` and not yet tried, and the choices for moving a level.
  const state = { moving: null, timer: 0 };
  return (variable, scale, rebin, setPoints) => {
    const { bins, cuts, groups, curve } = variable;
    const ordinary = bins.filter((bin) => bin.ordinary).length;
    const middle = (bin) => (bin.value + bin.end) / 2;
    const largest = Math.max(...bins.map((bin) => Math.abs(middle(bin))));
    const merged = (at) => (cuts ? (now) => usedCuts(now).filter((cut) => cut !== cuts[at]) : moved(groups[at + 1], groups[at][0]));
    const listed = [...bins.entries()].filter(([, bin]) => bin.ordinary || bin.share);

    const rows = listed.map(([at, bin]) => {
      const merge = (cuts || groups) && at + 1 < ordinary && button("Merge with next", () => rebin(merged(at)), "small", `Merge ${bin.label} with the next bin`);
      const value = () => (curve && bin.ordinary
        ? [...new Set([bin.value, bin.end])].map((one) => one.toFixed(3)).join(" → ")
        : lateInput({ class: "short", value: points ? String(bin.value) : bin.value.toFixed(3), set: (text) => setPoints(bin.label, text), "aria-label": `${points ? "Points" : "Contribution"} of ${bin.label}` }));
      const name = groups?.[at] ? levelChips(groups[at], (level) => rebin(moved([level], groups[at][0]))) : bin.label;
      const valued = bin.value !== null;
      return [[name, bin.by_hand && h("small", {}, "set by hand")], percent(bin.share), valued && value(), valued && bar(middle(bin), largest, points ? -1 : 1), merge];
    });
    return [
      cuts && scale?.length > 0 && cutsStrip(cuts, scale, state, rebin),
      curve && hint("This variable is a curve: in each bin it runs from the first value to the second. Changing a cut makes it steps, whose values can then be set."),
      table(["Bin", "#Rows", points ? "Points" : "Contribution", "", ""], rows, "flowing", listed.map(([, bin]) => bin.label)),
      cuts && cutsField(variable, rebin),
      groups && levelMover(variable, state, rebin),
    ];
  };
}

// The strip runs over the rows, from the lowest value to the highest. A cut moves by the pointer or the arrow keys.
function cutsStrip(cuts, scale, state, rebin) {
  async function commit() {
    const { moving } = state;
    clearTimeout(state.timer);
    if (!moving || moving.sent) return;
    moving.sent = true;
    if (moving.to !== moving.from) await rebin((now) => usedCuts({ ...now, cuts: now.cuts.with(moving.at, moving.to) }));
    if (state.moving === moving) redraw((state.moving = null));
  }

  const handles = cuts.map((cut, at) => {
    const between = scale.filter(([, value]) => value !== cut && !(value <= cuts[at - 1]) && !(value >= cuts[at + 1]));
    const home = [(scale.find(([, value]) => value >= cut) ?? [1])[0], cut];
    const stops = [...between.filter(([, value]) => value < cut), home, ...between.filter(([, value]) => value > cut)];
    const stop = (state.moving?.at === at && stops.find(([, value]) => value === state.moving.to)) || home;
    const move = ([, to]) => (state.moving = { at, from: cut, to });
    const text = typeof stop[1] === "number" ? stop[1].toLocaleString("en", { maximumSignificantDigits: 6 }) : stop[1];

    function onpointermove({ currentTarget: handle, pointerId, clientX }) {
      if (!handle.hasPointerCapture(pointerId)) return;
      const { left, width } = handle.parentElement.getBoundingClientRect();
      const distance = ([share]) => Math.abs(share - (clientX - left) / width);
      move(stops.reduce((best, other) => (distance(other) < distance(best) ? other : best)));
    }

    function onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      move(stops[stops.indexOf(stop) + step] ?? stop);
      clearTimeout(state.timer);
      state.timer = setTimeout(commit, REST_MILLISECONDS);
    }

    return h(at % 2 ? "span.handle.low" : "span.handle", {
      role: "slider", tabIndex: 0, style: { left: percent(stop[0]) }, "data-value": text,
      "aria-label": `Cut ${at + 1}`, "aria-valuenow": Math.round(100 * stop[0]), "aria-valuetext": text,
      onpointerdown: ({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId),
      onpointermove, onkeydown, onpointerup: commit, onblur: commit,
    });
  });
  return [h("div.strip", {}, handles), h("small", {}, "Drag a cut, or move it with the arrow keys. A bin is as wide as its share of the rows.")];
}

function cutsField(variable, rebin) {
  const typed = (text) => text.split(/;|,\s/).map((part) => part.trim()).filter(Boolean).flatMap((part) => (/^\d{4}-/.test(part) ? [part] : part.split(/\s+/).map(numberIn)));
  return field("Cuts", lateInput({ value: usedCuts(variable).join("; "), set: (text) => rebin(() => typed(text)) }), "Exact values, rising, parted by semicolons. Add one to split a bin.");
}

function levelChips(levels, take) {
  const chips = levels.slice(0, MOST_CHIPS).map((level) => h("code", { draggable: true, ondragstart: (event) => event.dataTransfer.setData("text/x-level", level) }, level));

  function ondrop(event) {
    const level = event.dataTransfer.getData("text/x-level");
    if (level && !levels.includes(level)) return take(level);
  }

  return h("div.chips", { ondrop }, chips, levels.length > MOST_CHIPS && `and ${figure(levels.length - MOST_CHIPS)} more`);
}

// A bin goes by its first level, since a change may reorder the bins.
function levelMover({ name, groups, bins }, state, rebin) {
  const [level, to] = [bind(state, `level of ${name}`, groups[0][0]), bind(state, `bin of ${name}`)];
  const beside = groups.find((group) => group.includes(to.value))?.[0];
  const targets = [["", "A bin of its own"], ...groups.map(([first], at) => [first, bins[at].label.slice(0, 60)])];
  return fields(
    field("Move the level", select(groups.flat(), level)),
    field("To the bin", select(targets, { ...to, value: beside ?? "" })),
    button("Move", () => rebin(moved([level.value], beside))),
  );
}
