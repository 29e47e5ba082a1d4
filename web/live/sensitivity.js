// Three sets of thresholds, each with what `kwscope calibrate --rooms` measured at it.
import { changeSettings } from "../core/api.js";
import { fill, h, setText, whenChanged } from "../core/dom.js";
import { percent } from "../core/format.js";
import { notifyError } from "../core/notices.js";
import { onStatus } from "../core/state.js";

export function sensitivityChoice() {
  const group = h("div.segments", { role: "group", "aria-label": "Sensitivity" });
  const figures = h("p.hint");
  const build = whenChanged((choices, digest) =>
    fill(
      group,
      choices.map((choice) => choiceButton(choice, digest)),
    ),
  );

  onStatus(({ model, thresholds }) => {
    const choices = Object.entries(model.rooms?.sensitivities ?? {});
    const isInUse = ([, choice]) => model.keywords.every((word) => thresholds[word] === choice.thresholds[word]);
    const inUse = choices.find(isInUse);
    build(choices, model.digest);
    group.hidden = !choices.length;
    choices.forEach((choice, index) => group.children[index].setAttribute("aria-pressed", choice === inUse));
    if (inUse) setText(figures, describe(inUse[1]));
    else if (choices.length) setText(figures, "Your own thresholds, which were not measured.");
    else setText(figures, "For measured sensitivities, run 'kwscope calibrate --rooms'.");
  });
  return h("div.sensitivity", {}, group, figures);
}

function choiceButton([name, choice], digest) {
  const onclick = () => changeSettings({ thresholds: choice.thresholds, model_digest: digest }).catch(notifyError);
  return h("button", { title: describe(choice), onclick }, name.charAt(0).toUpperCase() + name.slice(1));
}

function describe({ caught: { quiet, crowd }, false_alarms_per_hour: alarms, false_alarms_at_most: most }) {
  const caught = `Caught ${percent(quiet)} in quiet and ${percent(crowd)} in a crowd`;
  return `${caught}, with ${alarms} false alarms an hour (at most ${Math.ceil(most)}).`;
}
