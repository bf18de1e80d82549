// Keeps a page up to date. The server renders everything: this only asks for it again, and puts it in place.
// A [data-part] is replaced when it has changed, #feed grows, and #draft holds the reply that is streaming in.
// The server may leave a part out if its [data-version] is still the latest.
document.addEventListener("DOMContentLoaded", () => {
  const page = document.querySelector("[data-live]");
  if (!page) return;
  const feed = document.getElementById("feed");
  const draft = document.getElementById("draft");
  const shown = new Map([...page.querySelectorAll("[data-part]")].map((part) => [part.id, part.outerHTML]));
  let stream, timer, isFetching, isStale;

  async function load(query) {
    const response = await fetch(`${page.dataset.live}${page.dataset.live.includes("?") ? "&" : "?"}${new URLSearchParams(query)}`);
    if (response.redirected || response.status === 404) location.reload(); // logged out, or deleted
    if (response.redirected || !response.ok) throw new Error(response.statusText);
    return new DOMParser().parseFromString(await response.text(), "text/html");
  }

  async function refresh() {
    isStale = isFetching;
    if (isFetching) return;
    isFetching = true;
    try {
      const versions = [...page.querySelectorAll("[data-part][data-version]")].map((part) => [part.id, part.dataset.version]);
      const fresh = await load([...versions, ...(feed ? [["after", feed.dataset.after]] : [])]);
      update(fresh);
      page.classList.remove("cut-off");
    } catch {
      page.classList.add("cut-off");
    }
    setTimeout(() => {
      isFetching = false;
      isStale ? refresh() : keepUp();
    }, 100);
  }

  function update(fresh) {
    for (const part of fresh.querySelectorAll("[data-part]")) {
      if (shown.get(part.id) === part.outerHTML) continue;
      shown.set(part.id, part.outerHTML);
      replace(document.getElementById(part.id), part);
      if (["waiting", "questions"].includes(part.id)) document.dispatchEvent(new Event("console:questions"));
    }
    if (!feed) return;
    const news = fresh.getElementById("feed");
    feed.append(...news.children);
    fold();
    feed.dataset.after = news.dataset.after;
    const stopped = news.dataset.stopped?.split(" ") ?? []; // a message is stopped after it has been shown
    for (const badge of feed.querySelectorAll("[data-stopped]")) badge.hidden = !stopped.includes(badge.dataset.stopped);
    isStale ||= "more" in news.dataset;
    if (isOver(draft.dataset.step)) show("", "");
  }

  // In a chat, the tool lines between two messages go under one line that names the tools.
  function fold() {
    if (!feed || !("folds" in feed.dataset)) return;
    const grown = new Set();
    for (const step of feed.querySelectorAll(":scope > .step")) {
      if (!step.previousElementSibling?.matches(".tools")) step.insertAdjacentHTML("beforebegin", '<details class="said tools"><summary></summary></details>');
      grown.add(step.previousElementSibling);
      step.previousElementSibling.append(step);
    }
    for (const group of grown) {
      const calls = [...group.querySelectorAll(":scope > [data-tool]")].map((call) => call.dataset.tool);
      const counted = [...new Set(calls)].map((tool) => [tool, calls.filter((each) => each === tool).length]);
      const names = counted.map(([tool, count]) => (count > 1 ? `${tool} (${count})` : tool)).join(", ");
      const failures = group.querySelectorAll(":scope > .failed").length;
      group.firstChild.textContent = `${failures ? `${failures} failed · ` : ""}Used ${names || "tools"}`;
      group.classList.toggle("failed", failures > 0);
    }
  }

  // A fold that is still there stays open. A form that is still there keeps what has been typed into it.
  // The focus of a question that has gone moves to the next.
  function replace(old, part) {
    const focused = document.activeElement;
    const cards = [...old.querySelectorAll("form.question")];
    const at = cards.findIndex((card) => card.contains(focused));
    const scrolled = [...old.querySelectorAll("textarea")].map((box) => [box, box.scrollTop]);
    for (const each of part.querySelectorAll("details[id]")) each.open ||= document.getElementById(each.id)?.open;
    for (const form of part.querySelectorAll("form[id]")) {
      const kept = document.getElementById(form.id);
      if (kept && kept.dataset.version === form.dataset.version) form.replaceWith(kept);
    }
    old.replaceWith(part);
    for (const [box, top] of scrolled) box.scrollTop = top;
    const heirs = at < 0 ? [] : [...cards.slice(at), ...cards.slice(0, at).reverse()];
    [focused, ...heirs].find((each) => part.contains(each))?.focus({ preventScroll: true });
  }

  // A browser has few connections for each server, so a hidden tab gives its stream up.
  function keepUp() {
    const seconds = !document.hidden && page.querySelector("[data-every]")?.dataset.every;
    const listens = !document.hidden && page.querySelector("[data-listen]");
    clearTimeout(timer);
    if (seconds) timer = setTimeout(refresh, seconds * 1000);
    if (!listens || stream?.readyState === EventSource.CLOSED) stream = stream?.close();
    if (listens && !stream) listen();
  }

  function listen() {
    stream = new EventSource(page.dataset.stream);
    for (const type of ["open", "change", "model_call", "worker_lost"]) stream.addEventListener(type, refresh);
    stream.addEventListener("worker_lost", () => show("", ""));
    stream.addEventListener("model_call", ({ data }) => "error" in JSON.parse(data).data && show("", ""));
    for (const type of ["draft", "delta"]) {
      stream.addEventListener(type, ({ data }) => {
        const { run, step, text } = JSON.parse(data);
        const before = type === "delta" && `${run}:${step}` === draft.dataset.step ? draft.textContent : "";
        if (!isStored(`${run}:${step}`)) show(`${run}:${step}`, before + text);
      });
    }
  }

  function show(step, text) {
    draft.dataset.step = step;
    Object.assign(draft, { textContent: text, hidden: !text });
  }

  const isStored = (step) => feed.querySelector(`[data-ends="${step}"]`);
  const isOver = (step) => isStored(step) || (!isStale && !page.querySelector("[data-speaker]"));

  // A chat stays at its end, whatever makes it grow, until the person scrolls up.
  if ("follows" in page.dataset) {
    const root = document.documentElement;
    let [isFollowing, lastY] = [true, scrollY];
    addEventListener("scroll", () => {
      const isAtEnd = root.scrollHeight - scrollY - innerHeight < 120;
      isFollowing = isAtEnd || (isFollowing && scrollY >= lastY);
      lastY = scrollY;
    });
    document.addEventListener("console:sent", () => (isFollowing = true));
    new ResizeObserver(() => isFollowing && scrollTo(0, root.scrollHeight)).observe(page);
    page.addEventListener("click", ({ target }) => target.closest("summary") && (isFollowing = false));
  }

  feed?.addEventListener("click", async ({ target }) => {
    if (!target.dataset.earlier) return;
    target.disabled = true;
    const older = await load({ before: target.dataset.earlier }).finally(() => (target.disabled = false));
    const [first, top] = [target.nextElementSibling, target.nextElementSibling.getBoundingClientRect().top];
    target.replaceWith(...older.getElementById("feed").children);
    fold();
    scrollBy(0, first.getBoundingClientRect().top - top);
  });

  document.addEventListener("console:sent", refresh);
  document.addEventListener("visibilitychange", () => (document.hidden ? keepUp() : refresh()));
  fold();
  keepUp();
});
