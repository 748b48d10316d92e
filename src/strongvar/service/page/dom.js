// Building elements. Every string becomes a text node, so no name or value is ever read as markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  fill(element, children);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "list" || key === "role") element.setAttribute(key, value);
    else if (value !== undefined) element[key] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export function alertWith(message) {
  const box = document.getElementById("alert");
  box.hidden = !message;
  box.textContent = message ?? "";
}

// An event handler that shows its failure, and keeps its control from being used twice meanwhile.
export function acting(work) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    control.disabled = true;
    control.setAttribute("aria-busy", "true");
    alertWith(null);
    try {
      await work(event);
    } catch (error) {
      alertWith(error.message);
    } finally {
      control.disabled = false;
      control.removeAttribute("aria-busy");
    }
  };
}

export const button = (text, work, kind = "plain") => h(`button.${kind}`, { type: "button", onclick: acting(work) }, text);

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);

export const hint = (...text) => h("p.hint", {}, text);

export const notices = (lines) => lines.length > 0 && h("ul.notices", {}, lines.map((line) => h("li", {}, line)));

export const badge = (text, kind = text) => h("span", { className: `badge ${kind}` }, text);

export function field(label, control, help) {
  control.setAttribute("aria-label", label);
  return h("label.field", {}, h("span", {}, label), control, help && h("small", {}, help));
}

// Choices are values, or pairs of a value and its text.
export function select(choices, value, properties = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const options = pairs.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("select", properties, options);
}

export function heading(title, summary, ...actions) {
  return h("header", {}, h("div", {}, h("h1", {}, title), hint(summary)), h("div.actions", {}, actions));
}

// A title that starts with "#" heads a column of numbers.
export function table(titles, rows) {
  const numeric = titles.map((title) => (title.startsWith("#") ? ".number" : ""));
  const head = h("tr", {}, titles.map((title, at) => h(`th${numeric[at]}`, {}, title.replace(/^#/, ""))));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell, at) => h(`td${numeric[at]}`, {}, cell))));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

// From the left edge, or with `signed` from the middle.
export function bar(value, largest, signed = false) {
  const width = (Math.abs(value) / (largest || 1)) * (signed ? 50 : 100);
  const filled = h(signed && value > 0 ? "i.up" : "i");
  filled.style.width = `${signed || value > 0 ? width : 0}%`;
  filled.style.marginLeft = `${signed ? 50 - (value < 0 ? width : 0) : 0}%`;
  return h("div.bar", {}, filled);
}

export function figure(value, digits = 4) {
  if (typeof value !== "number") return value === null || value === undefined ? "–" : String(value);
  const whole = Number.isInteger(value) || Math.abs(value) >= 1000;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

export const when = (moment) => new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const METHODS = {
  fit: ["Strong variables", "Finds ratios and crosses, and fits a model that is their plain sum."],
  scorecard: ["Scorecard", "A points card with reasons, for a target of two classes."],
  blanket: ["Markov blanket", "Sorts the columns into strong, weak and irrelevant ones."],
  lofo: ["Leave one feature out", "Ranks the columns by what a model loses without each."],
  refit: ["Refit"],
  edit: ["Edit"],
  metrics: ["Leave one feature out"],
};
