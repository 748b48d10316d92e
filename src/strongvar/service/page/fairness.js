// How a model treats the groups of protected columns.

import { fileStem, reviewForm, rowsPicker } from "./reviews.js";
import { draftOf } from "./saving.js";
import { card, check, fields, h, hint } from "./ui.js";

export async function fairnessTab({ model, path, datasets }) {
  const kept = await draftOf(model, "fairness", { ticked: [] });
  const { protected: listed = [], dictionary = {}, target } = model.settings;
  const declared = [...(listed ?? []), ...Object.keys(dictionary ?? {}).filter((name) => dictionary[name].use === "protected")];
  const rows = rowsPicker(model, datasets, kept);
  const review = reviewForm({ action: "Check the groups", title: "Fairness", path: `${path}/fairness`, stem: fileStem(model), kept, query: () => ({ ...rows.query(), protected: kept.ticked }) });
  return () => {
    const names = rows.columns().map(({ name }) => name).filter((name) => name !== target);
    const lacks = (name) => names.length > 0 && !names.includes(name);
    const box = (name) => check(lacks(name) ? `${name} (not in this file)` : name, {
      value: kept.ticked.includes(name) || (declared.includes(name) && !lacks(name)),
      set: (ticked) => (kept.ticked = [...kept.ticked.filter((other) => other !== name), ...(ticked ? [name] : [])]),
      disabled: declared.includes(name),
    });
    return card("Fair lending",
      hint("By group: the share approved and its ratio. With outcomes, also calibration, error rates and the variables that best tell the group."),
      review(fields(rows.fields()), rows.another(), h("div.field", {}, h("span", {}, "Protected columns"), h("div.actions.many", {}, [...new Set([...names, ...declared, ...kept.ticked])].map(box)))),
    );
  };
}
