// One variable's bins: dragging and typing cuts, merging neighbours, moving levels, and points by hand.

import { bar, button, field, figure, h, hint, percent, select, table } from "./dom.js";

export function binsEditor({ bins, cuts, groups, curve }, scale, points, setBins, setPoints) {
  // A curve's last knot may lie beyond all rows, and a bin needs some.
  const idle = cuts?.filter((_, at) => !bins[at + 1].share) ?? [];
  const rebin = (given) => setBins(given.filter((one) => !idle.includes(one)));
  const ordinary = bins.filter((bin) => bin.ordinary).length;
  const middle = (bin) => (bin.value + bin.end) / 2;
  const largest = Math.max(...bins.map((bin) => Math.abs(middle(bin))));
  const merged = (at) => (cuts ? cuts.toSpliced(at, 1) : groups.toSpliced(at, 2, [...groups[at], ...groups[at + 1]]));
  const moved = (level, to) => groups.map((group, at) => [...group.filter((other) => other !== level), ...(at === to ? [level] : [])])
    .concat(to === groups.length ? [[level]] : []).filter((group) => group.length);

  const rows = bins.flatMap((bin, at) => {
    if (!bin.ordinary && !bin.share) return [];
    const merge = (cuts || groups) && at + 1 < ordinary && button("Merge with next", () => rebin(merged(at)), "small");
    if (merge) merge.setAttribute("aria-label", `Merge ${bin.label} with the next bin`);
    const stretch = curve && bin.ordinary && bin.value !== null && [...new Set([bin.value, bin.end])].map((one) => one.toFixed(3)).join(" → ");
    const value = bin.value !== null && !stretch && h("input.short", {
      type: "number",
      step: points ? 1 : "any",
      value: points ? bin.value : bin.value.toFixed(3),
      "aria-label": `${points ? "Points" : "Contribution"} of ${bin.label}`,
      onchange: () => value.value !== "" && value.reportValidity() && setPoints(bin.label, Number(value.value)),
    });
    const name = groups?.[at] ? levelChips(groups[at], (level) => rebin(moved(level, at))) : bin.label;
    return [[[name, bin.by_hand && h("small", {}, "set by hand")], percent(bin.share), stretch || value, bin.value !== null && bar(middle(bin), largest, points ? -1 : 1), merge]];
  });
  return [
    cuts && scale?.length > 0 && cutsStrip(cuts, scale, rebin),
    curve && hint("This variable is a curve: in each bin it runs from the first value to the second. Changing a cut makes it steps, whose values can then be set."),
    table(["Bin", "#Rows", points ? "Points" : "Contribution", "", ""], rows, "flowing"),
    cuts && cutsField(cuts, rebin),
    groups && levelMover(groups, bins, (level, to) => rebin(moved(level, to))),
  ];
}

// The strip runs over the rows, from the lowest value to the highest. A cut moves by the pointer or the arrow keys.
function cutsStrip(cuts, scale, rebin) {
  const strip = h("div.strip");
  const nearest = (stops, share) => stops.reduce((best, stop) => (Math.abs(stop[0] - share) < Math.abs(best[0] - share) ? stop : best));
  strip.append(...cuts.map((cut, at) => {
    const between = scale.filter(([, value]) => value !== cut && !(value <= cuts[at - 1]) && !(value >= cuts[at + 1]));
    const home = [(scale.find(([, value]) => value >= cut) ?? [1])[0], cut];
    const stops = [...between.filter(([, value]) => value < cut), home, ...between.filter(([, value]) => value > cut)];
    let [stop, timer] = [home, 0];
    const handle = h(at % 2 ? "span.handle.low" : "span.handle", { role: "slider", tabIndex: 0, "aria-label": `Cut ${at + 1}` });
    const commit = () => stop !== home && rebin(cuts.with(at, stop[1]));

    function put(next) {
      stop = next;
      handle.style.left = percent(stop[0]);
      handle.dataset.value = typeof stop[1] === "number" ? stop[1].toLocaleString("en", { maximumSignificantDigits: 6 }) : stop[1];
      handle.setAttribute("aria-valuenow", Math.round(100 * stop[0]));
      handle.setAttribute("aria-valuetext", handle.dataset.value);
    }

    handle.onpointerdown = ({ pointerId }) => handle.setPointerCapture(pointerId);
    handle.onpointermove = ({ pointerId, clientX }) => {
      const { left, width } = strip.getBoundingClientRect();
      if (handle.hasPointerCapture(pointerId)) put(nearest(stops, (clientX - left) / width));
    };
    handle.onpointerup = commit;
    handle.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      put(stops[stops.indexOf(stop) + step] ?? stop);
      clearTimeout(timer);
      timer = setTimeout(commit, 600);
    };
    put(home);
    return handle;
  }));
  return [strip, h("small", {}, "Drag a cut, or move it with the arrow keys. A bin is as wide as its share of the rows.")];
}

function cutsField(cuts, rebin) {
  const number = (text) => (/^\d{4}-/.test(text) || Number.isNaN(Number(text)) ? text : Number(text));
  const onchange = ({ target: { value } }) => rebin(value.split(/[;\s]+|,\s/).filter(Boolean).map(number));
  return field("Cuts", h("input", { value: cuts.join("; "), onchange }), "Exact values, rising. Add one to split a bin.");
}

function levelChips(levels, take) {
  const most = 30;
  const chips = levels.slice(0, most).map((level) => h("code", { draggable: true, ondragstart: (event) => event.dataTransfer.setData("text/x-level", level) }, level));
  const ondrop = (event) => {
    const level = event.dataTransfer.getData("text/x-level");
    if (level && !levels.includes(level)) take(level);
  };
  return h("div.chips", { ondrop }, chips, levels.length > most && `and ${figure(levels.length - most)} more`);
}

function levelMover(groups, bins, move) {
  const level = select(groups.flat());
  const to = select([...groups.map((_, at) => [String(at), bins[at].label.slice(0, 60)]), [String(groups.length), "A bin of its own"]]);
  return h("div.fields", {}, field("Move the level", level), field("To the bin", to), button("Move", () => move(level.value, Number(to.value))));
}
