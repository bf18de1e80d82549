// Shows what a task's watch finds, as it is typed, before the task is saved.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-look]");
  if (!button) return;
  const place = document.getElementById("look");
  place.textContent = "Looking…";
  button.disabled = true;
  try {
    const answer = await fetch(button.dataset.look, { method: "POST", body: new FormData(button.form), redirect: "error" });
    if (!answer.ok) throw new Error(`HTTP ${answer.status}`);
    place.innerHTML = await answer.text();
  } catch (error) {
    place.textContent = `Could not look: ${error.message}`;
  }
  button.disabled = false;
});
