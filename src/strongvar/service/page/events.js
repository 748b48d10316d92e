// Tables of events beside a dataset, such as payments. A fit finds counts, sums and the like in them.

import { get, send } from "./api.js";
import { acting, button, card, field, fill, h, hint, select, table } from "./dom.js";
import { datasetLink } from "./lists.js";
import { newDataset } from "./upload.js";

export function eventsCard(current, datasets, correct) {
  const [listed, terms] = [h("div"), h("div")];
  const others = datasets.filter(({ id }) => id !== current().id).reverse();
  const source = select([["", "None"], ...others.map(({ id, name }) => [id, name])], "", { onchange: acting(ask) });

  async function store(history) {
    Object.assign(current(), { history: (await send("PUT", `/datasets/${current().id}/history`, history)).history });
    draw();
  }

  function draw() {
    const entries = Object.entries(current().history);
    const rows = entries.map(([name, { dataset, key, time, delay }]) => [
      h("code", {}, name),
      datasetLink(dataset, datasets),
      key.constructor === Object ? Object.entries(key).map((pair) => pair.join(" = ")).join(", ") : [key].flat().join(", "),
      time ?? "none",
      delay ?? "none",
      button("Remove", () => store(Object.fromEntries(entries.filter(([other]) => other !== name)))),
    ]);
    fill(listed, rows.length > 0 && table(["Name", "File", "Key", "Time", "Delay", ""], rows));
  }

  async function ask() {
    fill(terms, source.value && termsForm(current(), await get(`/datasets/${source.value}`), async (name, given, rowTime) => {
      if (given.time) correct(() => ({ time_column: rowTime }), "Time of the row");
      await store({ ...current().history, [name]: given });
      source.value = "";
      fill(terms);
    }));
  }

  const upload = newDataset((added) => {
    datasets.push(added);
    source.append(h("option", { value: added.id, selected: true }, added.name));
    return ask();
  }, "File of events");
  const adding = h("details", {}, h("summary", {}, "Add a table of events"), upload, h("div.fields", {}, field("Table of events", source, "Or one that is here already.")), terms);
  const help = hint("Payments, orders or logins, with a row for each. A row of this dataset sees only the events before its own time.");
  draw();
  return { element: card("Events", help, listed, adding), unfinished: () => Boolean(source.value) };
}

function termsForm(dataset, events, add) {
  const names = ({ columns }, keep = () => true) => columns.filter(keep).map((column) => column.name);
  const dates = (table) => names(table, (column) => column.kind === "date");
  const shared = names(dataset).find((name) => names(events).includes(name) && !dates(events).includes(name));
  const name = h("input", { value: events.name.split(".")[0].toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_"), required: true });
  const [own, theirs] = [select(names(dataset), shared), select(names(events), shared)];
  const time = select([["", "None: all rows of a key count"], ...names(events)], dates(events)[0]);
  const rowTime = select([["", "Choose a column"], ...names(dataset)], dataset.settings.time_column ?? dates(dataset)[0]);
  const delay = h("input", { placeholder: "None, or such as 30d" });
  const onsubmit = acting(() => {
    if (time.value && !rowTime.value) throw new Error("Choose the time of the row, so that it sees no later event.");
    const given = { dataset: events.id, key: { [own.value]: theirs.value }, time: time.value || null, delay: delay.value.trim() || null };
    return add(name.value.trim(), given, rowTime.value);
  });
  const fields = [
    field("Name in formulas", name),
    field("Key in this dataset", own),
    field("Key in the events", theirs),
    field("Time of the event", time),
    field("Time of the row", rowTime),
    field("Delay", delay, "How long after an event it becomes known."),
  ];
  return h("form", { onsubmit }, h("div.fields", {}, fields), h("button.primary", {}, "Add these events"));
}
