"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const claims = all(".claim");
const form = document.getElementById("filters");
const expand = document.getElementById("expand");

const SHORT = { thm: "theorem", lem: "lemma", prop: "proposition", cor: "corollary", sec: "section", app: "appendix", rem: "remark", def: "definition", eq: "", eqn: "", equation: "" };

// Without case, accents or possessives.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/['’]s\b/g, "");

function isFound(word, text) {
  const bare = word.replace(/^["“(]+|[.,;:"”)]+$/g, "");
  return text.includes(bare) || (Object.hasOwn(SHORT, bare) && text.includes(SHORT[bare]));
}

function matches(claim, { search, verdict, source, tag }) {
  const text = plain(all(":scope > summary, .statement", claim).map((part) => part.textContent).join(" "));
  const tags = all(".tag", claim).map((label) => label.textContent);
  return (
    (!verdict || claim.dataset.verdict === verdict) &&
    (!source || claim.dataset.source === source) &&
    (!tag || tags.includes(tag)) &&
    plain(search).replace(/(?<=\p{L}{2}\.)(?=\d)/gu, " ").split(/\s+/).every((word) => isFound(word, text))
  );
}

const shownClaims = () => claims.filter((claim) => !claim.hidden);
const anyClosed = () => shownClaims().some((claim) => !claim.open);

function labelExpand() {
  expand.textContent = anyClosed() ? "Open all" : "Close all";
}

function filter() {
  const wanted = Object.fromEntries(new FormData(form));
  for (const claim of claims) claim.hidden = !matches(claim, wanted);
  for (const group of all(".group")) group.hidden = !group.querySelector(".claim:not([hidden])");
  const shown = shownClaims().length;
  form.classList.toggle("filtering", shown < claims.length);
  document.getElementById("shown").textContent = `${shown} of ${claims.length} claims`;
  document.getElementById("no-match").hidden = shown > 0;
  labelExpand();
}

function clearFilters() {
  for (const field of all("input, select", form)) field.value = "";
  filter();
}

function reveal(hash) {
  const target = all(".claim, .group").find((part) => [part.id, encodeURI(part.id)].includes(hash.slice(1)));
  if (!target) return;
  if (target.hidden) clearFilters();
  if (target.matches(".claim")) target.open = true;
  target.scrollIntoView();
}

async function copy(button) {
  const file = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(file.textContent);
    button.textContent = "Copied";
  } catch {
    // Pages served over plain HTTP have no clipboard.
    file.parentElement.open = true;
    getSelection().selectAllChildren(file);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function measureBar() {
  const height = getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}

function remember() {
  const filters = form ? Object.fromEntries(new FormData(form)) : {};
  const open = all("details").map((part) => part.open);
  sessionStorage.setItem(location.pathname, JSON.stringify({ filters, open, top: scrollY }));
}

// After a reload or a step back. A report that was written again since may have other claims.
function restore() {
  const isReturn = ["reload", "back_forward"].includes(performance.getEntriesByType("navigation")[0]?.type);
  const kept = isReturn && JSON.parse(sessionStorage.getItem(location.pathname));
  if (!kept) return false;
  if (form) {
    for (const [name, value] of Object.entries(kept.filters)) form.elements[name].value = value;
    filter();
  }
  const parts = all("details");
  if (parts.length === kept.open.length) parts.forEach((part, index) => (part.open = kept.open[index]));
  history.scrollRestoration = "manual";
  requestAnimationFrame(() => requestAnimationFrame(() => scrollTo(0, kept.top)));
  return true;
}

// A viewer may forbid storage, as a sandboxed frame does.
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return false;
  }
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", () => {
    filter();
    if (form.parentElement.getBoundingClientRect().top < 0) form.parentElement.scrollIntoView();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => {
    clearFilters();
    // The button that was pressed has just gone.
    form.elements.search.focus();
  });
  measureBar();
  new ResizeObserver(measureBar).observe(form);
  document.addEventListener("toggle", labelExpand, true);
  expand.addEventListener("click", () => {
    const open = anyClosed();
    for (const claim of shownClaims()) claim.open = open;
  });
  filter();
}

for (const button of all(".copy")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}

// A click on a link to the current address fires no hashchange.
for (const link of all("a[href^='#']")) link.addEventListener("click", () => reveal(link.hash));
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("pagehide", () => ifAllowed(remember));
if (!ifAllowed(restore)) reveal(location.hash);

const cutOff = new ResizeObserver((changes) => {
  const widths = changes.map(({ target }) => [target, target.scrollWidth > target.clientWidth + 1]);
  // Not at once, since the sign changes the size that is being observed.
  requestAnimationFrame(() => widths.forEach(([part, isCut]) => part.classList.toggle("cut", isCut)));
});
for (const part of all(".scroll, .formula")) cutOff.observe(part);

// For browsers that lack ::details-content, with which the stylesheet opens everything on paper.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  for (const part of closed) part.open = true;
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)), { once: true });
});
