// The screen is drawn from state, and no control keeps any. A view loads what it needs and gives a function that
// draws it. That function runs again after every event. Preact 11.3.0, copied as published, updates the document.

import { render } from "./preact.mjs";
import { plain } from "./words.js";

// What belongs to the present view. `waiting` counts the requests whose answers will change the screen.
export const screen = { alert: "", waiting: 0, drafts: new Map(), answers: new Map() };

const roots = new Map();
let [due, pressing] = [false, false];

export function mount(element, draw) {
  roots.set(element, draw);
  render(draw(), element);
  return element;
}

function keepDrafts() {
  for (const [key, values] of screen.drafts) sessionStorage.setItem(key, JSON.stringify(values));
}

// Needed only where state changes outside an event's handler, as in a timer.
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    keepDrafts();
    if (!pressing) for (const [element, draw] of roots) render(draw(), element);
  });
}

// Pressing a button also ends the typing in a field. What follows from that must not move the button before its click.
addEventListener("pointerdown", ({ target, button }) => (pressing = button === 0 && Boolean(target.closest("button"))));
addEventListener("click", () => (pressing = false), { capture: true });
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => setTimeout(() => redraw((pressing = false))));

export function alertWith(message) {
  screen.alert = plain(message ?? "");
  redraw();
}

export function leaveView() {
  keepDrafts();
  screen.drafts.clear();
  screen.answers.clear();
  alertWith(null);
}

// An event's handler that shows its failure, and draws the screen both at once and when its work is done.
export const handling = (work) => async (event) => {
  try {
    const result = work(event);
    redraw();
    if (result instanceof Promise) await result.finally(redraw);
  } catch (error) {
    alertWith(error.message);
  }
};

// Marks the screen as busy until the promise is settled.
export function waitFor(promise) {
  redraw(screen.waiting++);
  return promise.finally(() => redraw(screen.waiting--));
}

// Gives a function that does each piece of work once the one before has ended.
export function inTurn() {
  let last = Promise.resolve();
  return (work) => (last = waitFor(last.then(work, work)));
}

// A plain object for what was chosen and not yet sent. It outlasts a change of view and a reload, but not the tab.
export function draft(name, defaults = {}) {
  const key = `draft ${name}`;
  if (!screen.drafts.has(key)) screen.drafts.set(key, { ...defaults, ...JSON.parse(sessionStorage.getItem(key)) });
  return screen.drafts.get(key);
}

// The `value` and `set` of a control that shows one entry of a state, or `usual` while that has none.
export const bind = (state, key, usual = "") => ({ value: state[key] ?? usual, set: (value) => (state[key] = value) });
