// Calibrating to a long-run rate, and a master scale of grades.

import { inquiry, send } from "./api.js";
import { lines, percent } from "./format.js";
import { typedNumber } from "./reviews.js";
import { confirmation, confirmed, draftOf, signing } from "./saving.js";
import { grid, notes } from "./section.js";
import { bind } from "./state.js";
import { actions, button, card, field, fields, form, h, hint, input, notices, select } from "./ui.js";
import { costTable } from "./versions.js";

const WAYS = [["", "Leave as they are"], ["grades", "Find them"], ["scale", "My own scale"]];

export async function gradesTab({ model, path, datasets, family }) {
  if (!datasets.some(({ id }) => id === model.dataset)) return () => hint("Grades need the rows of the fit, and that dataset was deleted. Refit on a file first.");
  const kept = await draftOf(model, "grades", { rate: "", way: "", grades: "8", scale: "" });
  const signed = signing(model, kept, family);
  const choices = () => JSON.stringify([kept.rate, kept.way, kept.grades, kept.scale, kept.confirmed]);
  let tried = {};

  function changes() {
    const rate = typedNumber(kept.rate, "Long-run rate");
    if (rate === null && !kept.way) throw new Error("Give a long-run rate, or choose grades.");
    if (rate !== null && !(rate > 0 && rate < 1)) throw new Error("The long-run rate is a share, such as 0.04 or 4%.");
    if (kept.way && !kept[kept.way].trim()) throw new Error("Say which grades you want.");
    return { rate, ...(kept.way && { [kept.way]: lines(kept[kept.way]) }), ...confirmed(model, kept) };
  }

  async function attempt() {
    const [made, asked] = [choices(), { changes: changes() }];
    tried = { made, ...(await send("POST", `${path}/edit/preview`, asked).catch((error) => ({ error: error.message }))) };
    return !tried.error && asked;
  }

  async function save() {
    const asked = await attempt();
    if (asked) await signed.save(asked);
  }

  return () => {
    const { edits, error } = tried.made === choices() ? tried : {};
    const own = (model.grades.length > 0 || model.long_run_rate !== null) && inquiry(`${path}/grades`);
    return [
      card("Long-run rate and grades",
        form(attempt,
          fields(
            field("Long-run rate", input({ ...bind(kept, "rate"), placeholder: model.long_run_rate ? `Now ${percent(model.long_run_rate)}` : "Such as 4%" }), "Moves the mean probability there. The order stays."),
            field("Grades", select(WAYS, bind(kept, "way"))),
            kept.way === "grades" && field("Number or names", input(bind(kept, "grades")), "Such as 8, or A, B, C from the safest on."),
            kept.way === "scale" && field("Scale", input({ ...bind(kept, "scale"), tag: "textarea", rows: 4, placeholder: "A=0.5%\nB=2%" }), "A grade and its probability on each line."),
          ),
          notices(error ? [error] : []),
          confirmation(model, kept, error),
          edits && costTable(edits),
          signed.fields(),
          actions(button("Save as a new version", save, "primary"), h("button", {}, "Try it")),
        ),
      ),
      own && card("In this version", own.value ? [own.value.grids.map(grid), notes(own.value)] : notices(own.error ? [own.error] : [])),
    ];
  };
}
