// Buttons and forms that act without leaving the page, and the task form's conveniences.
document.addEventListener("DOMContentLoaded", () => {
  const tell = (form, text, tone = "") => Object.assign(form.querySelector("output"), { textContent: text, className: tone });

  async function ask(address, options) {
    const response = await fetch(address, options).catch(() => {
      throw new Error("The server did not answer.");
    });
    if (response.redirected) throw new Error("You have been logged out. Reload the page.");
    const answer = await response.json().catch(() => ({}));
    if (!response.ok) throw new Error(answer.detail ?? `The server answered ${response.status}.`);
    return answer;
  }

  // The second click of a double click may find another button, or the same one ready again.
  document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("[data-send] button") && event.preventDefault());

  // The browser's zone, if the server knows it too. As a default, it is no edit, and Back may restore another.
  function offerOwnZone(box) {
    const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if ([...box.list.options].some((option) => option.value === own)) box.defaultValue = own;
  }
  document.querySelectorAll("[data-own-zone], [data-new] ~ form #id_timezone[value=UTC]").forEach(offerOwnZone);

  // What a form would send. A list that is chosen in two boxes is all that the second one holds.
  function valuesOf(form) {
    const lists = [...form.querySelectorAll("select.filtered")];
    const plain = [...new FormData(form)].filter(([name]) => !lists.some((list) => list.name === name));
    const chosen = lists.filter(({ id }) => id.endsWith("_to")).flatMap((list) => [...list].map(({ value }) => [list.name, value]));
    const pairs = [...plain, ...chosen].map(([name, value]) => [name, value.name ?? value]);
    return JSON.stringify(pairs.sort(([a], [b]) => a.localeCompare(b)));
  }

  function valuesAsServed(form) {
    const copy = form.cloneNode(true);
    copy.reset();
    return valuesOf(copy);
  }

  // Edits are found by comparing, since no event tells of a value that a widget's script or Back has set.
  const mainForm = document.querySelector("form.warn-unsaved-form");
  const served = mainForm && valuesAsServed(mainForm);
  const wasRefused = Boolean(mainForm?.querySelector(".errornote"));
  const isEdited = () => Boolean(mainForm) && (wasRefused || valuesOf(mainForm) !== served);
  const withFiles = (selector) => [...document.querySelectorAll(`${selector} [type=file]`)].filter(({ files }) => files.length).map(({ form }) => form);
  addEventListener("beforeunload", (event) => {
    if ((isEdited() && !mainForm.ariaBusy) || withFiles("[data-send]").length) event.preventDefault();
  });

  // Files that have been chosen but not added go before the page is saved or run. Returns whether they did.
  async function addChosenFiles() {
    const forms = withFiles("#upload");
    return (await Promise.all(forms.map((form) => send(form)))).every(Boolean);
  }

  // The admin's own forms leave the page. The wait ends by itself, in case the browser is told to stay.
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
    if (form.ariaBusy) return event.preventDefault();
    if (form === mainForm && withFiles("#upload").length) {
      event.preventDefault();
      if (await addChosenFiles()) form.requestSubmit(event.submitter);
      return;
    }
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 30_000);
  });

  // A button that uses what is stored, such as Run now, first saves the form below it, and is pressed afterwards.
  async function press(form, button) {
    if (!(await addChosenFiles())) return tell(form, "The files could not be added, so nothing was started.", "failed");
    if (!isEdited()) return send(form, button);
    sessionStorage.setItem("press", JSON.stringify([location.pathname, form.getAttribute("id")]));
    mainForm.requestSubmit(document.querySelector("[name=_continue]"));
  }

  const [savedAt, pressed] = JSON.parse(sessionStorage.getItem("press")) ?? [];
  sessionStorage.removeItem("press");
  const pending = savedAt === location.pathname && !wasRefused && document.getElementById(pressed);
  if (pending) setTimeout(() => send(pending, pending.querySelector("button")));

  // A message or an answer that is half typed outlasts a reload.
  const keyOf = (form) => `typed ${form.getAttribute("action")}`;
  const remember = (form, text) => (text ? sessionStorage.setItem(keyOf(form), text) : sessionStorage.removeItem(keyOf(form)));
  document.addEventListener("input", ({ target }) => target.matches("[data-send] [name=text]") && remember(target.form, target.value));
  for (const box of document.querySelectorAll("[data-send] [name=text]")) box.value ||= sessionStorage.getItem(keyOf(box.form)) ?? "";

  document.addEventListener("click", ({ target }) => {
    if (!("addRow" in target.dataset)) return;
    const last = target.parentNode.querySelector("tr:last-child");
    const row = last.cloneNode(true);
    for (const box of row.querySelectorAll("input")) box.value = "";
    last.after(row);
  });

  // The text is also selected, since a page that is served by plain http has no clipboard.
  document.addEventListener("click", async ({ target }) => {
    if (!("copy" in target.dataset)) return;
    const secret = target.parentNode.querySelector("[data-secret]");
    getSelection().selectAllChildren(secret);
    const copying = navigator.clipboard?.writeText(secret.textContent) ?? Promise.reject();
    target.textContent = await copying.then(() => "Copied", () => "Press Ctrl+C");
  });

  // Empties the boxes whose content has been sent. What has been typed or chosen since then stays.
  function clear(form, body, sentText) {
    for (const box of form.querySelectorAll("[type=file]")) {
      if (![...box.files].every((file) => body.getAll(box.name).includes(file))) continue;
      box.value = "";
      form.elements.trusted.checked = false; // it was said of these files, and not of the next
    }
    if (!("clears" in form.dataset)) return;
    const { text, when_busy } = form.elements;
    if (text.value.startsWith(sentText)) text.value = text.value.slice(sentText.length);
    if (when_busy) when_busy.selectedIndex = 0;
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!("send" in form.dataset)) return;
    event.preventDefault();
    (mainForm && form.dataset.saves ? press : send)(form, event.submitter);
  });

  // Returns whether it went through. A form that is on its way is not sent again.
  const underWay = new WeakMap();
  function send(form, button) {
    if (!form.ariaBusy) underWay.set(form, post(form, button));
    return underWay.get(form);
  }

  async function post(form, button) {
    const body = new FormData(form, button);
    if (form.dataset.with) for (const pair of new FormData(document.getElementById(form.dataset.with))) body.append(...pair);
    body.set("csrfmiddlewaretoken", document.querySelector("[name=csrfmiddlewaretoken]").value);
    const sent = form.elements.text?.value;
    form.ariaBusy = "true";
    tell(form, "");
    try {
      // The key stays until there is an answer, so that sending again after a lost one does nothing twice.
      form.dataset.key ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
      const headers = { "Idempotency-Key": form.dataset.key };
      const answer = await ask(button?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body, headers });
      delete form.dataset.key;
      if ("correction" in answer) {
        form.dispatchEvent(new CustomEvent("console:correction", { bubbles: true, detail: answer.correction }));
        form.ariaBusy = null;
        return true;
      }
      clear(form, body, sent);
      remember(form, "clears" in form.dataset ? form.elements.text.value : "");
      // The page stays for a secret that is shown only once, and for what was typed during the request.
      if (answer.go && form.dataset.saves && (document.querySelector("[data-secret]") || isEdited())) {
        showLink(form, { link: answer.go, text: "It has started. See the run" });
      } else if (answer.go) {
        location.assign(answer.go);
        return true;
      }
      if (answer.said) tell(form, answer.said, "succeeded");
      if (answer.link) showLink(form, answer);
      if (answer.wait) await report(form, answer.wait);
      document.dispatchEvent(new Event("console:sent"));
    } catch (error) {
      tell(form, error.message, "failed");
      form.ariaBusy = null;
      return false;
    }
    form.ariaBusy = null;
    return true;
  }
  addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

  function showLink(form, { link, text }) {
    form.querySelector("output").append(Object.assign(document.createElement("a"), { href: link, textContent: text, target: "_blank" }));
  }

  async function report(form, address) {
    let run;
    while (!(run = await ask(address)).ended) {
      tell(form, run.status === "queued" ? "Waiting for a worker" : "Asking the model", "working");
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
    const problem = run.error?.message ?? ("test" in form.dataset && run.fallback);
    if (problem) throw new Error(problem);
    if ("test" in form.dataset) return tell(form, `It works. The model said: ${run.text.slice(0, 200)}`, "succeeded");
    tell(form, "");
    Object.assign(form.querySelector("[data-answer]"), { value: run.text, hidden: false });
    form.querySelector("[data-use]").hidden = false;
  }

  document.querySelector(".composer textarea")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  });

  for (const typed of document.querySelectorAll("[data-chooser]")) {
    const chooser = typed.closest("form").elements[typed.dataset.chooser];
    const choose = () => [...typed.children].forEach((part) => (part.hidden = part.dataset.choice !== chooser.value));
    chooser.addEventListener("change", choose);
    addEventListener("pageshow", choose);
    choose();
  }

  // In a JSON box, a helper writes one member: the `sql` that is there, or else `query`.
  function placeIn(box) {
    if (!box.classList.contains("json-box")) return { text: box.value, put: (text) => (box.value = text) };
    let members;
    try {
      members = { ...JSON.parse(box.value) };
    } catch {
      members = { query: box.value };
    }
    const name = "sql" in members ? "sql" : "query";
    return { text: members[name] ?? "", put: (text) => (box.value = JSON.stringify({ ...members, [name]: text }, null, 2)) };
  }

  for (const button of document.querySelectorAll("[data-write]")) {
    button.addEventListener("click", () => {
      const { write, into } = button.dataset;
      const dialog = document.getElementById(`write-${write}`);
      const place = placeIn(document.getElementById(into));
      const [answer, use, close] = dialog.querySelectorAll("[data-answer], [data-use], [data-close]");
      const fields = dialog.querySelector("form").elements;
      fields[`${write}:draft`].value = place.text;
      fields[`${write}:agent`].value = document.getElementById(into.replace(/[^:]*$/, "agent"))?.value ?? "";
      answer.hidden = use.hidden = true;
      close.onclick = () => dialog.close();
      use.onclick = () => {
        place.put(answer.value);
        document.getElementById(into).dispatchEvent(new Event("input", { bubbles: true }));
        dialog.close();
      };
      dialog.showModal();
    });
  }

  const task = document.querySelector("[data-preview]");
  const [cron, zone] = ["id_cron", "id_timezone"].map((id) => document.getElementById(id));
  if (task && cron) {
    const words = Object.assign(document.createElement("p"), { id: "schedule-words" });
    cron.closest(".grow").append(words);
    const query = () => new URLSearchParams({ cron: cron.value, timezone: zone.value }).toString();
    const preview = async () => {
      const asked = query();
      const response = await fetch(`${task.dataset.preview}?${asked}`);
      const text = response.ok && !response.redirected && cron.value ? await response.text() : "";
      if (asked === query()) words.textContent = text;
    };
    for (const box of [cron, zone]) box.addEventListener("input", preview);
    preview();
  }
});
