// Importing a zip, and asking how to label the files whose label the server cannot tell.
import { request } from "../core/api.js";
import { emit } from "../core/bus.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { notify } from "../core/notices.js";
import { field, labelInput, showDialog } from "./fields.js";
import { counted } from "./samples.js";

const MOST_PROBLEMS = 20;
const LABEL_WAYS = {
  suggest: "The model's suggestion (--suggest)",
  label: "One label for all (--label)",
  label_level: "A folder's name (--label-level)",
};
const needsLabel = (problem) => problem.includes("--label");

export async function importZip(file, options = {}) {
  notify(`Importing “${file.name}”…`, { key: "import" });
  const path = `/api/samples/import?${new URLSearchParams(options)}`;
  const { said, problems } = await request("POST", path, file).then(
    (report) => ({ said: summary(report), problems: [...report.warnings, ...report.refused] }),
    (error) => ({ said: "The import did not finish.", problems: [error.message] }),
  );
  notify(said, { key: "import" });
  emit("samples");
  if (problems.length) showProblems(file, said, problems);
}

function summary({ imported, already_there: known, facts_restored: restored, refused }) {
  const parts = [
    `Imported ${counted(imported)}`,
    known && `${known} there already`,
    restored && `${restored} of those got their history back`,
    refused.length && `left out ${counted(refused.length, "file")}`,
  ];
  return `${parts.filter(Boolean).join("; ")}.`;
}

function showProblems(file, said, problems) {
  const more = problems.length - MOST_PROBLEMS;
  const items = problems.slice(0, MOST_PROBLEMS).map((problem) => h("li", {}, sentence(problem)));
  const content = [h("p", {}, said), h("ul.problems", {}, items, more > 0 && h("li", {}, `and ${more} more`))];
  const choice = problems.some(needsLabel) && labelChoice();
  // The dialog closes at once: the next import may take minutes, and has its own report.
  const submit = () => void (choice && importZip(file, choice.options()));
  const action = choice ? "Import again" : "OK";
  showDialog(`Import of ${file.name}`, [content, choice && choice.fields], { action, submit, wide: true });
}

function labelChoice() {
  const way = h(
    "select",
    { onchange: show },
    Object.entries(LABEL_WAYS).map(([value, name]) => h("option", { value }, name)),
  );
  const inputs = {
    label: labelInput({ required: true }),
    label_level: h("input", { type: "number", min: 1, value: 1, required: true }),
  };
  const fields = [field("Label", inputs.label), field("Which folder; 1 is the outermost", inputs.label_level)];

  function show() {
    for (const [name, input] of Object.entries(inputs))
      input.parentElement.hidden = input.disabled = name !== way.value;
  }

  show();
  return {
    fields: [field("Take the missing labels from", way), fields],
    options: () => ({ [way.value]: inputs[way.value]?.value ?? true }),
  };
}
