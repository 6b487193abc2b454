// Conveniences only: the page works without this file.
"use strict";

const TYPING_PAUSE_MS = 80;

function offerCompletions(box) {
  let timer;
  async function ask() {
    const typed = box.value;
    const response = await fetch(`${box.dataset.complete}?${new URLSearchParams(new FormData(box.form))}`);
    const queries = response.ok ? await response.json() : [];
    if (box.value === typed) box.list.replaceChildren(...queries.map((query) => option(query, typed)));
  }
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => ask().catch(() => box.list.replaceChildren()), TYPING_PAUSE_MS);
  });
}

// Browsers hide an option unless its value or label holds what was typed, accents and all.
function option(query, typed) {
  return new Option(query.toLowerCase().includes(typed.toLowerCase()) ? "" : typed, query);
}

function stepThroughMatches(bar) {
  const total = Number(bar.dataset.total);
  const target = () => document.getElementById(location.hash.slice(1))?.closest(".text a");
  const current = () => Number(target()?.id.replace("match-", "") ?? 0);
  const summary = bar.querySelector("output");
  const show = () => {
    if (total && current()) summary.value = `Match ${current()} of ${total}${bar.dataset.within ?? ""}`;
  };
  for (const button of bar.querySelectorAll("button")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      const next = current() + Number(button.value);
      const otherPart = (next < 1 || next > total) && bar.querySelector(button.value < 0 ? "[rel=prev]" : "[rel=next]");
      // Replacing the address keeps the results one step back in the history.
      location.replace(otherPart ? otherPart.href : `#match-${next < 1 ? total : next > total ? 1 : next}`);
      button.focus({ preventScroll: true });
    });
  }
  addEventListener("hashchange", show);
  show();
}

// A ticked filter applies at once. On a phone the filters are folded away after each load, so several
// are ticked and then applied together.
function applyAtOnce(form) {
  if (getComputedStyle(document.getElementById("show-filters")).display !== "none") return;
  form.querySelector("button").hidden = true;
  addEventListener("change", (event) => { if (event.target.form === form) form.submit(); });
}

const box = document.querySelector("input[name=q]");
offerCompletions(box);
document.querySelectorAll("#filters").forEach(applyAtOnce);
document.querySelectorAll(".matches").forEach(stepThroughMatches);
// A page that the browser kept in memory still has whatever was typed before leaving it.
addEventListener("pageshow", (event) => { if (event.persisted) for (const form of document.forms) form.reset(); });
