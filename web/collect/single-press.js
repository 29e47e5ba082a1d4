/**
 * Within `element`, a double click or a held Enter presses a button once, unless it has `data-repeats`. The first
 * press often puts another row, or another button, under the pointer.
 */
export function singlePress(element) {
  function ignore(event, isRepeat) {
    if (!isRepeat || !event.target.closest("button:not([data-repeats])")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  element.addEventListener("click", (event) => ignore(event, event.detail > 1), true);
  element.addEventListener("keydown", (event) => ignore(event, event.repeat && event.key === "Enter"), true);
  return element;
}
