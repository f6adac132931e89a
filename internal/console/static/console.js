// The pages work without this. It keeps them up to date, and ticks the steps that belong together.

// morph makes a node like another in place, so that focus, ticks and typed text stay.
function morph(node, fresh) {
  // A form's id may be hidden by its field of that name.
  if (node.nodeName !== fresh.nodeName || node.getAttribute?.("id") !== fresh.getAttribute?.("id")) {
    node.replaceWith(fresh);
  } else if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!node.isEqualNode(fresh)) {
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || name === "data-live" || value === node.getAttribute(name)) continue;
      if (value === null) node.removeAttribute(name);
      else node.setAttribute(name, value);
    }
    const children = [...node.childNodes];
    const wanted = [...fresh.childNodes];
    for (const [i, child] of wanted.entries()) {
      if (i < children.length) morph(children[i], child);
      else node.append(child);
    }
    for (const child of children.slice(wanted.length)) child.remove();
  }
}

const proposalOf = (page) => page.querySelector("[data-proposal]")?.dataset.proposal;

function show(page) {
  const still = "still" in document.body.dataset;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh) continue;
    if (part.id === "controls" || part.id === "speed") fresh.querySelector("[name=next]").value = part.querySelector("[name=next]").value;
    // What is approved must be what was read, so a plan is never swapped under its reader.
    if (part.id === "main" && proposalOf(document)) {
      if (proposalOf(page) !== proposalOf(document)) retire();
      // The same steps may have another effect by now.
      else for (const figure of part.querySelectorAll("[data-basis]")) morph(figure, page.getElementById(figure.id) ?? figure);
    } else {
      morph(part, fresh);
    }
  }
  if (!still) document.title = page.title;
  document.body.dataset.every = page.body.dataset.every;
}

function retire() {
  document.getElementById("replaced").hidden = false;
  for (const control of document.getElementById("approval").querySelectorAll("input, button")) control.disabled = true;
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden || began - lastRefresh > 30000) {
    lastRefresh = began;
    let page;
    try {
      const answer = await fetch("still" in document.body.dataset ? "/status" : location.href, { signal: AbortSignal.timeout(60000) });
      if (answer.status === 401) return location.assign(document.querySelector("#controls [name=next]").value);
      const sent = new DOMParser().parseFromString(await answer.text(), "text/html");
      // A proxy's own page, or an error that will pass, says nothing of the cluster.
      if (sent.body.dataset.every && (answer.status < 429 || sent.title === document.title)) page = sent;
    } catch {
      // The notice below says so.
    }
    document.getElementById("offline").hidden = Boolean(page);
    if (page) show(page);
  }
  // A slow page is asked for less often.
  setTimeout(refresh, Math.max(Number(document.body.dataset.every), 4 * (performance.now() - began)));
}

let lastRefresh = 0;
setTimeout(refresh, 500);

// follow ticks what a ticked step needs, or unticks what needs one that is not.
function follow(box, boxes) {
  const needs = (step) => step.dataset.needs.split(" ");
  for (const queue = [box]; queue.length > 0; ) {
    const step = queue.pop();
    for (const other of boxes) {
      const tied = box.checked ? needs(step).includes(other.value) : needs(other).includes(step.value);
      if (tied && other.checked !== box.checked) {
        other.checked = box.checked;
        queue.push(other);
      }
    }
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.type !== "checkbox") return;
  const boxes = [...document.querySelectorAll("[name=steps]")];
  if (target.id === "all") for (const box of boxes) box.checked = target.checked;
  else follow(target, boxes);
  const ticked = boxes.filter((box) => box.checked).length;
  Object.assign(document.getElementById("all"), { checked: ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
  Object.assign(document.getElementById("approve"), { disabled: ticked === 0, textContent: `Approve ${ticked} of ${boxes.length} steps` });
});

document.addEventListener("submit", ({ target }) => {
  if (target.getAttribute("id") === "rejection") target.elements.why.value = document.getElementById("approval").elements.why.value;
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox])");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search").focus();
  } else if (event.key === "Enter" && event.target.matches("#approval input, #waves input")) {
    event.preventDefault(); // Only the button itself approves.
  }
});
