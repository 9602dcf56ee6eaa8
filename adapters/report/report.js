"use strict";

const PAGE = 50; // As in jobs.html.
const byId = (id) => document.getElementById(id);

// The address names the open story, so it can be linked to and the Back button closes it.
function showStory() {
  const wanted = byId(location.hash.slice(1));
  for (const open of document.querySelectorAll("dialog[open]")) {
    if (open !== wanted) open.close();
  }
  if (wanted instanceof HTMLDialogElement && !wanted.open) wanted.showModal();
}

function wireStories() {
  addEventListener("hashchange", showStory);
  addEventListener("click", (event) => {
    if (event.target.matches("dialog, dialog .close")) {
      event.preventDefault();
      event.target.closest("dialog").close();
    } else if (event.target.matches("a[href^='#job-'], a[href^='#loop-']")) {
      // Following the link would drop the focus, which closing the story should give back.
      event.preventDefault();
      history.pushState(null, "", event.target.hash);
      showStory();
    }
  });
  const forget = (event) => {
    if (location.hash === `#${event.target.id}` && !event.target.open) {
      history.replaceState(null, "", location.href.split("#")[0]);
    }
  };
  addEventListener("close", forget, true);
  showStory();
}

function wireSearch() {
  const [search, status, more] = ["search", "status", "more"].map(byId);
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const rows = Array.from(byId("rows").rows, (row) => {
    const cells = Array.from(row.cells, (cell) => cell.textContent).join(" ");
    return { row, text: plain(`${cells} ${row.dataset.status}`).replaceAll("_", " ") };
  });
  let limit = PAGE;

  function filter() {
    const words = plain(search.value).replaceAll("_", " ").split(/\s+/);
    let found = 0;
    for (const { row, text } of rows) {
      const wanted = !status.value || status.value === row.dataset.status;
      row.hidden = !(wanted && words.every((word) => text.includes(word)));
      row.classList.toggle("later", !row.hidden && ++found > limit);
    }
    const [some, all] = [found, rows.length].map((count) => count.toLocaleString("en"));
    byId("found").value = `${some} of ${all} jobs`;
    more.hidden = found <= limit;
  }

  byId("finder").hidden = false;
  byId("finder").addEventListener("input", () => {
    limit = PAGE;
    filter();
  });
  more.addEventListener("click", () => {
    limit *= 4;
    filter();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  filter();
}

// A modal story would be printed over the page, and not after the verdict.
function wirePrinting() {
  const reopen = (how) => {
    const story = document.querySelector("dialog[open]");
    story?.close();
    story?.[how]();
  };
  addEventListener("beforeprint", () => {
    for (const folded of document.querySelectorAll("details")) folded.open = true;
    reopen("show");
  });
  addEventListener("afterprint", () => reopen("showModal"));
}

// Set before the table is parsed, so that thousands of rows are never laid out.
document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => {
  if (byId("rows")) wireSearch();
  wireStories();
  wirePrinting();
});
