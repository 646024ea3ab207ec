// Every page works without this. It adds the editor's shortcut, keeps the scroll position on a sort, and keeps the
// overview current.
"use strict";

const editor = document.getElementById("editor");
editor?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    sessionStorage.caret = editor.q.selectionEnd;
    editor.requestSubmit();
  }
});
// The answer is a new page, where typing goes on at the same place.
if (editor && sessionStorage.caret) {
  editor.q.setSelectionRange(sessionStorage.caret, sessionStorage.caret);
  editor.q.focus();
  delete sessionStorage.caret;
}

// The style sheet switches the chart. This puts the choice in the URL, unless the query was too long for one.
editor?.chart.addEventListener("change", () => {
  const url = new URL(location);
  url.searchParams.set("chart", editor.chart.value);
  if (url.searchParams.has("q")) history.replaceState(null, "", url);
});

const rows = document.querySelector(".scroll:has(.sort)");
rows?.addEventListener("click", (event) => {
  const link = event.target.closest(".sort");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  sessionStorage.scroll = JSON.stringify([rows.scrollLeft, scrollY]);
  location.assign(link.pathname + link.search);
});
if (rows && sessionStorage.scroll) {
  const [left, top] = JSON.parse(sessionStorage.scroll);
  rows.scrollLeft = left;
  scrollTo(0, top);
  delete sessionStorage.scroll;
}

// What makes a node "the same" in two renderings of a page. Among siblings with equal keys, it is their order.
function key(node) {
  const identity = node.nodeName === "TR" ? node.textContent : (node.dataset?.key ?? node.id);
  return [node.nodeName, identity, node.getAttribute?.("class"), node.getAttribute?.("href")].join();
}

function patchText(node, text) {
  if (node.data === text) return;
  const selection = getSelection();
  const ends = [[selection.anchorNode, selection.anchorOffset], [selection.focusNode, selection.focusOffset]];
  const moved = (at) => (at === node.length ? text.length : Math.min(at, text.length));
  const kept = ends.flatMap(([end, at]) => [end, end === node ? moved(at) : at]);
  node.data = text;
  if (kept.includes(node)) selection.setBaseAndExtent(...kept);
}

// Makes `old` equal to `fresh` in place. Nodes that stay keep their selection, focus, scroll position and `open`.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return patchText(old, fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const unmatched = Map.groupBy(old.childNodes, key);
  const pairs = [...fresh.childNodes].map((child) => [unmatched.get(key(child))?.shift(), child]);
  [...unmatched.values()].flat().forEach((child) => child.remove());
  let next = old.firstChild;
  for (const [match, child] of pairs) {
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) patch(match, child);
  }
}

async function get(path) {
  return fetch(path, { signal: AbortSignal.timeout(60000) });
}

// Returns the milliseconds that the new page took, or 0 if nothing had changed.
async function refresh(content) {
  const pulse = await get("/pulse");
  if (!pulse.ok) throw new Error(pulse.statusText);
  if ((await pulse.text()) === content.dataset.pulse) return 0;
  const started = performance.now();
  const html = await (await get(location.pathname)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("content");
  if (!fresh) throw new Error("the answer is not a page");
  patch(content, fresh);
  return performance.now() - started;
}

async function keepCurrent(content, offline) {
  for (;;) {
    let took = 0;
    if (!document.hidden) {
      // A server that hangs never fails the request.
      const late = setTimeout(() => (offline.hidden = false), 4000);
      took = await refresh(content).catch(() => null);
      offline.hidden = took !== null;
      clearTimeout(late);
    }
    // On a large, busy lake, refreshing takes at most a tenth of the time.
    await new Promise((resume) => setTimeout(resume, Math.min(1000 + 9 * (took ?? 0), 15000)));
  }
}

const content = document.getElementById("content");
if (content.dataset.pulse !== undefined) keepCurrent(content, document.getElementById("offline"));
