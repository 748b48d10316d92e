// How a model treats the groups of protected columns.

import { card, check, fill, h, hint } from "./dom.js";
import { fileStem, reviewForm, rowsPicker } from "./reviews.js";

export async function fairnessTab(model, path, datasets) {
  const boxes = h("div.actions.many");
  const declared = model.settings.protected ?? [];
  const rows = rowsPicker(model, datasets, (columns) => {
    const names = columns.map((column) => column.name).filter((name) => name !== model.settings.target);
    fill(boxes, names.map((name) => check(name, { value: name, checked: declared.includes(name), disabled: declared.includes(name) })));
  });
  await rows.load();
  const query = () => ({ ...rows.query(), protected: [...boxes.querySelectorAll(":checked")].map((box) => box.value) });
  return card("Fair lending",
    hint("By group: the share approved and its ratio, calibration and error rates; and the variables that best tell the group."),
    reviewForm({ action: "Check the groups", title: "Fairness", path: `${path}/fairness`, stem: fileStem(model), query },
      h("div.fields", {}, rows.fields),
      rows.another,
      h("div.field", {}, h("span", {}, "Protected columns"), boxes),
    ),
  );
}
