import { card, h } from "../core/dom.js";
import { inPageTerms } from "./dump-form.js";

export function verdictCard({ result, has_config: hasConfig }) {
  const link = (name, text) => h("a", { href: `/api/parity/${name}`, download: true }, text);
  const [reached, required] = [result.snr_db, result.required_db].map(Math.round);
  const needed =
    !result.match && result.snr_db >= result.required_db
      ? `though the values that could be compared agree to ${reached} dB`
      : `${reached} dB, where correct arithmetic needs ${required} dB`;
  return card(
    "diagnosis",
    `${result.model} against ${result.other}`,
    h("span.downloads", {}, hasConfig && !result.match && link("config", "Its config"), link("report", "Report")),
    h(
      "p.outcome",
      {},
      h(`strong.${result.match ? "matches" : "differs"}`, {}, result.match ? "Match" : "Mismatch"),
      h("span.hint", {}, needed),
    ),
    result.preset && h("p", {}, `The other side is nearest to the ${result.preset} preset.`),
    h("ul.causes", {}, result.causes.map(cause)),
    result.explained_db !== null && h("p", {}, `Everything else agrees to ${Math.round(result.explained_db)} dB.`),
    result.cost && h("p", {}, result.cost.message),
    result.warnings.map((warning) => h("p.callout.warn", {}, inPageTerms(warning))),
    h(
      "p.stages",
      {},
      Object.entries(result.stages).map(([name, agrees]) =>
        h(`span.badge.${agrees ? "good" : "bad"}`, {}, `${name.replace("_", "-")} ${agrees ? "agrees" : "differs"}`),
      ),
    ),
    result.notes.map((note) => h("p.hint", {}, inPageTerms(note))),
  );
}

function cause({ stage, message, alternatives, on_board: onBoard, on_host: onHost }) {
  const remedy = (where, text) => text !== "" && h("p", {}, h("span.hint", {}, where), inPageTerms(text));
  return h(
    "li",
    {},
    h(
      "p",
      {},
      h("span.badge.bad", {}, stage),
      alternatives.length > 0 && h("span.hint", {}, ` or, with the same numbers: ${alternatives.join(", ")}`),
    ),
    h("p.message", {}, inPageTerms(message)),
    remedy("On the board: ", onBoard),
    remedy("Or on the host: ", onHost),
  );
}
