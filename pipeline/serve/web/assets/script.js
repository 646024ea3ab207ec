// Every page works without this. It adds the editor's shortcut, and keeps the overview current.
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

async function text(path) {
  return (await fetch(path)).text();
}

async function refresh() {
  const old = document.getElementById("content");
  if (document.hidden || (await text("/pulse")) === old.dataset.pulse) return;
  const page = new DOMParser().parseFromString(await text(location.pathname + location.search), "text/html");
  const content = page.getElementById("content");
  // Replacing the page would take away what the user has selected.
  if (!content || !getSelection().isCollapsed) return;
  const focused = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
  old.replaceWith(content);
  [...content.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

async function keepCurrent() {
  while (document.getElementById("content").dataset.pulse !== undefined) {
    const started = performance.now();
    const isAnswered = await refresh().then(() => true, () => false);
    document.getElementById("offline").hidden = isAnswered;
    // On a large, busy lake, refreshing takes at most a tenth of the time.
    await new Promise((resume) => setTimeout(resume, Math.min(1000 + 9 * (performance.now() - started), 15000)));
  }
}

keepCurrent();
