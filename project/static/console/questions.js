// The cards of questions, approvals and proposals: ticks, corrections, keys, and their count in the menu.
document.addEventListener("DOMContentLoaded", () => {
  const count = document.getElementById("waiting-count");
  async function recount() {
    const response = await fetch(count.dataset.from).catch(() => null);
    if (response?.ok && !response.redirected) count.textContent = await response.text();
  }
  if (count) document.addEventListener("console:questions", recount);

  const ticksOf = (form) => [...form.elements].filter((box) => box.name === "proposal" && !box.disabled);
  function matchTicks() {
    for (const all of document.querySelectorAll("[data-tick-all]")) {
      const ticks = ticksOf(all.form);
      const ticked = ticks.filter((box) => box.checked).length;
      Object.assign(all, { checked: ticked > 0 && ticked === ticks.length, indeterminate: ticked > 0 && ticked < ticks.length });
    }
  }
  document.addEventListener("console:questions", matchTicks);
  document.addEventListener("change", ({ target }) => {
    if ("tickAll" in target.dataset) for (const box of ticksOf(target.form)) box.checked = target.checked;
    matchTicks();
  });

  // While a call is being corrected it cannot be ticked, since that would approve it as the model wrote it.
  function showCorrection(card, html) {
    const [place, tick] = [card.querySelector("[data-correction]"), card.querySelector("[name=proposal]")];
    place.innerHTML = html;
    if (tick) Object.assign(tick, { checked: false, disabled: Boolean(html) });
    matchTicks();
    (place.querySelector("[data-corrected]") ?? place.querySelector(".control :is(textarea, input, select)") ?? card).focus();
  }
  document.addEventListener("console:correction", ({ target, detail }) => showCorrection(target, detail));
  document.addEventListener("click", ({ target }) => "cancel" in target.dataset && showCorrection(target.form, ""));

  // Only what has been previewed can be approved, so an edit takes the preview away.
  document.addEventListener("input", ({ target }) => target.closest("[data-correction]")?.querySelector("[data-corrected]")?.remove());
  addEventListener("beforeunload", (event) => document.querySelector("[data-correction] > *") && event.preventDefault());

  document.addEventListener("keydown", (event) => {
    const cards = [...document.querySelectorAll("#waiting form.question")];
    const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
    if (!cards.length || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const at = cards.findIndex((card) => card.contains(event.target));
    const next = { j: cards[at + 1], k: cards[Math.max(at - 1, 0)] }[event.key];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "start" });
    if (event.key === "x") cards[at]?.querySelector("[name=proposal]")?.click();
  });
});
