// The box that ticks all of a service's tools. It also shows whether all, some or none are ticked.
document.addEventListener("DOMContentLoaded", () => {
  for (const all of document.querySelectorAll("[data-tick-group]")) {
    const group = all.closest("div");
    const boxes = [...group.querySelectorAll("[name]")];
    const show = () => {
      all.checked = boxes.every((box) => box.checked);
      all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    };
    all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
    group.addEventListener("change", show);
    addEventListener("pageshow", show);
  }
});
