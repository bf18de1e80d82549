// Choosing a service that exists hides the questions about a new one.
for (const select of document.querySelectorAll("#recipe [data-replaces]")) {
  const parts = select.dataset.replaces.split(" ").map((name) => select.form.querySelector(`[data-question="${name}"]`));
  const update = () => parts.forEach((part) => part && (part.style.display = select.value ? "none" : ""));
  select.addEventListener("change", update);
  update();
}
