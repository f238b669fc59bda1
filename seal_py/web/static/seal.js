// All markup comes from the server, which escapes users' text. Messages are set as text.
"use strict";

// Replaces only what differs, so that a click or a selection elsewhere is not lost.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.cloneNode(false).isEqualNode(fresh.cloneNode(false));
  if (!alike || old.childNodes.length !== fresh.childNodes.length) return old.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, index) => update(child, children[index]));
}

// Why a live page can't be brought up to date.
async function troubleWith(response) {
  if (!response) return "The server does not answer.";
  if (response.status === 403) return "The server wants a new login.";
  // A proxy's own pages are HTML.
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  return isOurs ? response.text() : `The server answers with error ${response.status}.`;
}

function keepLive() {
  const live = document.getElementById("live");
  if (!live?.dataset.refresh) return;
  setTimeout(async () => {
    if (document.hidden) return keepLive();
    const response = await fetch(location.href).catch(() => null);
    const offline = document.getElementById("offline");
    if (!response?.ok) offline.textContent = `${await troubleWith(response)} This page is out of date.`;
    offline.hidden = Boolean(response?.ok);
    if (response?.ok) {
      // Without the style sheet, whose nonce is another page's.
      const body = (await response.text()).split("</head>")[1];
      update(live, new DOMParser().parseFromString(body, "text/html").getElementById("live"));
    }
    keepLive();
  }, Number(live.dataset.refresh));
}

// Indents the selected lines, or takes one step back, and leaves them selected.
function shiftLines(box, back) {
  const { value, selectionStart, selectionEnd } = box;
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const end = `${value}\n`.indexOf("\n", selectionEnd - 1);
  const old = value.slice(start, end);
  const shifted = back ? old.replace(/^( {1,4}|\t)/gm, "") : old.replace(/^(?=.)/gm, "    ");
  if (shifted === old) return;
  box.setSelectionRange(start, end);
  document.execCommand("insertText", false, shifted);
  box.setSelectionRange(start, start + shifted.length);
}

function actAsEditor(box) {
  let escaped = false;
  box.addEventListener("keydown", (event) => {
    if (event.key === "Tab" && !escaped && box.selectionStart < box.selectionEnd) {
      event.preventDefault();
      return shiftLines(box, event.shiftKey);
    }
    const plain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
    const line = box.value.slice(0, box.selectionStart).split("\n").pop();
    let typed = "";
    if (plain && event.key === "Tab" && !escaped) typed = "    ";
    if (plain && event.key === "Enter") {
      typed = "\n" + line.match(/^\s*/)[0] + (line.endsWith(":") ? "    " : "");
    }
    if (event.key !== "Shift") escaped = event.key === "Escape";
    // execCommand, unlike setting the value, can be undone.
    if (typed && document.execCommand("insertText", false, typed)) event.preventDefault();
  });
}

function setUpForm(form) {
  const fields = form.elements;
  const problem = document.getElementById("problem");
  const result = document.getElementById("result");
  const starters = JSON.parse(form.getAttribute("data-starters"));
  let isLeaving = false;

  function isStarter(box) {
    return Object.values(starters).some((code) => code[box.name] === box.value);
  }

  function changeStarters() {
    for (const [name, starter] of Object.entries(starters[fields.language.value])) {
      if (isStarter(fields[name])) fields[name].value = starter;
    }
  }

  function hasUnsavedText() {
    const boxes = [...form.querySelectorAll("textarea")];
    return boxes.some((box) => box.value !== box.defaultValue && !isStarter(box));
  }

  async function send(button) {
    const body = new FormData(form);
    if (fields.source.value !== "upload") body.delete("upload");
    if (fields.source.value !== "paste") body.delete("text");
    if (body.get("upload")?.size > Number(fields.upload.dataset.limit)) {
      throw new Error(`That file is too large: the limit is ${fields.upload.dataset.limitText}. ` +
        "Offer larger inputs as data sets, with seal web --data FOLDER.");
    }
    const url = button.getAttribute("formaction") ?? form.action;
    const response = await fetch(url, { method: "POST", body }).catch(() => {
      throw new Error("The server does not answer, or the input is too large for it.");
    });
    if (response.status === 403) throw new Error("Log in again in another tab, and copy your job there.");
    if (!response.ok) throw new Error(await response.text());
    isLeaving = response.redirected;
    if (isLeaving) return location.assign(response.url);
    result.innerHTML = await response.text();
    result.firstElementChild.scrollIntoView({ behavior: "smooth", block: "nearest" });
  }

  function setBusy(busy) {
    fields.test.disabled = fields.submit.disabled = busy;
    document.getElementById("busy").hidden = !busy;
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    problem.hidden = true;
    result.replaceChildren();
    setBusy(true);
    await send(event.submitter).catch((error) => {
      problem.textContent = error.message;
      problem.hidden = false;
    });
    // The form stays on show until the job's page has loaded, and must take no second click.
    setBusy(isLeaving);
  });
  addEventListener("pageshow", () => setBusy((isLeaving = false)));
  addEventListener("beforeunload", (event) => {
    if (!isLeaving && hasUnsavedText()) event.preventDefault();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) fields.test.click();
  });
  fields.language.addEventListener("change", changeStarters);
  form.querySelectorAll("textarea.code").forEach(actAsEditor);
}

document.addEventListener("submit", (event) => {
  const question = event.target.getAttribute("data-confirm");
  if (question && !confirm(question)) event.preventDefault();
});
document.querySelectorAll("form#job").forEach(setUpForm);
keepLive();
