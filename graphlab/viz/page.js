"use strict";
// Names reach the document only through textContent, or as Graphviz's escaped SVG.

const MAX_ROWS = 200;
const READABLE = 1.2; // the scale, in pixels per point, at which to show a node
const byId = (id) => document.getElementById(id);
const { first, views } = JSON.parse(byId("data").textContent);
const [stage, panel, search] = ["stage", "panel", "search"].map(byId);

let view; // also keeps its picture and its camera, once it has been shown
let selected = null; // a card
let matches = [];

function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

// The camera: the point of the picture at the centre of the stage, and the scale.

function look(x, y, scale) {
  if (!view.picture) return;
  view.camera = { x, y, scale };
  const frame = stage.getBoundingClientRect(); // not rounded, which matters far from the centre
  const [width, height] = [frame.width / scale, frame.height / scale];
  view.picture.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  stage.classList.toggle("far", scale < 0.25);
}

function fittingScale() {
  return Math.min(stage.clientWidth / view.width, (stage.clientHeight - 48) / view.height, 1.6);
}

function fit() {
  look(view.width / 2, view.height / 2, fittingScale());
}

function pan(right, down) {
  if (!view.camera) return;
  const { x, y, scale } = view.camera;
  look(x - right / scale, y - down / scale, scale);
}

// Keeps still the point that lies (right, down) pixels from the centre.
function zoom(factor, right = 0, down = 0) {
  if (!view.camera) return;
  const { x, y, scale } = view.camera;
  const next = Math.min(Math.max(scale * factor, fittingScale() / 2), 200);
  const shift = 1 / scale - 1 / next;
  look(x + right * shift, y + down * shift, next);
}

function fromCentre(x, y) {
  const frame = stage.getBoundingClientRect();
  return [x - frame.left - frame.width / 2, y - frame.top - frame.height / 2];
}

function reveal(card) {
  const box = boxOf(card)?.getBoundingClientRect();
  if (!box) return;
  const [right, down] = fromCentre(box.left + box.width / 2, box.top + box.height / 2);
  const { x, y, scale } = view.camera;
  const inSight = Math.abs(right) < stage.clientWidth * 0.45 && Math.abs(down) < stage.clientHeight * 0.45;
  if (!inSight || scale < READABLE / 2) look(x + right / scale, y + down / scale, Math.max(scale, READABLE));
}

// Selection and search

const boxOf = (card) => byId(`v${card.box}`);

function mark(name, elements) {
  for (const old of stage.querySelectorAll(`.${name}`)) old.classList.remove(name);
  for (const chosen of elements) chosen?.classList.add(name);
}

function table(rows) {
  const lines = rows.slice(0, MAX_ROWS).map(([key, value, target]) => {
    const label = element(target === undefined ? "span" : "button", key);
    if (target !== undefined) label.onclick = () => visit(view.cards[target]);
    return element("tr", "", element("td", "", label), element("td", value));
  });
  if (rows.length > MAX_ROWS) lines.push(element("tr", "", element("td", `and ${rows.length - MAX_ROWS} more`)));
  return element("table", "", ...lines);
}

function links(cards) {
  return table(cards.map((card) => [card.subtitle || card.origin, card.title, card.index]));
}

function select(card) {
  selected = card;
  const kin = view.cards.filter((other) => card?.origin && other !== card && other.origin === card.origin);
  const arrows = view.arrows.flatMap((ends, i) => (ends.includes(card?.box) ? [byId(`e${i}`)] : []));
  mark("selected", card ? [boxOf(card)] : []);
  mark("related", [...kin.map(boxOf), ...arrows]);
  if (!card) return showOverview();
  panel.replaceChildren(element("h2", card.title), element("p", card.subtitle));
  for (const [heading, rows] of card.sections) {
    panel.append(...(heading ? [element("h3", heading)] : []), table(rows));
  }
  if (kin.length) panel.append(element("h3", "From the same node"), links(kin));
}

function visit(card) {
  select(card);
  reveal(card);
}

function selectBox(box) {
  const cards = view.cards.filter((card) => `v${card.box}` === box?.id);
  select(cards.length === 1 ? cards[0] : null);
  if (cards.length < 2) return;
  mark("selected", [box]);
  panel.replaceChildren(element("h2", `${cards.length} nodes`), links(cards));
}

function showOverview() {
  if (search.value.trim()) {
    const count = `${matches.length} ${matches.length === 1 ? "match" : "matches"}`;
    panel.replaceChildren(element("h2", count), element("p", "Enter goes to the next."), links(matches));
    return;
  }
  const count = `${view.cards.length.toLocaleString("en")} ${view.name === "memory" ? "values" : "nodes"}`;
  const help = "Click one for its details. It stays selected in the other views. Drag to pan, scroll to zoom.";
  panel.replaceChildren(element("h2", view.tab), ...(view.picture ? [count, help] : []).map((text) => element("p", text)));
}

function find() {
  const query = search.value.trim().toLowerCase();
  const rank = (card) => card.origin.toLowerCase() !== query;
  matches = query ? view.cards.filter((card) => card.text.includes(query)) : [];
  matches.sort((a, b) => rank(a) - rank(b));
  stage.classList.toggle("searching", Boolean(query));
  mark("match", matches.map(boxOf));
}

// Views

function prepare() {
  view.cards.forEach((card, index) => {
    const own = card.sections.filter(([heading]) => !["Inputs", "Read by"].includes(heading));
    const facts = own.flatMap(([heading, rows]) => rows.map((row) => (heading === "Attributes" ? row.join("=") : row[1])));
    Object.assign(card, { index, text: [card.title, card.subtitle, ...facts].join("\n").toLowerCase() });
  });
  view.picture = new DOMParser().parseFromString(view.svg, "image/svg+xml").documentElement;
  ({ width: view.width, height: view.height } = view.picture.viewBox.baseVal);
}

function show(next) {
  view = next;
  if (view.svg && !view.picture) prepare();
  stage.replaceChildren(...(view.picture ? [view.picture] : []));
  for (const other of views) other.button.setAttribute("aria-selected", other === view);
  const notes = view.picture ? view.notes : ["This view is not available.", ...view.notes];
  byId("notes").replaceChildren(...notes.map((note) => element("p", note)));
  byId("legend").replaceChildren(...view.legend.map(([name, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("span", "", swatch, name);
  }));
  if (view.camera) {
    pan(0, 0);
  } else if (view.picture) {
    fit();
    // A graph that fits only as a thread opens at its beginning.
    if (view.camera.scale < 0.2) reveal(view.cards.find((card) => card.box !== null));
  }
  find();
  const twin = view.cards.find((card) => selected?.origin && card.origin === selected.origin);
  if (twin) visit(twin);
  else select(null);
}

for (const each of views) {
  each.button = element("button", each.tab);
  Object.assign(each.button, { id: `tab-${each.name}`, role: "tab", onclick: () => show(each) });
  each.button.classList.toggle("missing", !each.svg);
  byId("tabs").append(each.button);
}

// Input

const pointers = new Map();
let travelled = 0;

stage.onpointerdown = (event) => {
  pointers.set(event.pointerId, event);
  travelled = 0;
};
window.onpointermove = (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  pointers.set(event.pointerId, event);
  const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
  travelled += Math.hypot(right, down);
  pan(right / pointers.size, down / pointers.size);
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  if (other) {
    const gap = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
    zoom(gap(event) / gap(last), ...fromCentre((event.clientX + other.clientX) / 2, (event.clientY + other.clientY) / 2));
  }
};
window.onpointerup = window.onpointercancel = (event) => pointers.delete(event.pointerId);
stage.onclick = (event) => {
  if (travelled < 5) selectBox(event.target.closest(".node"));
  travelled = 0;
};
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...fromCentre(event.clientX, event.clientY));
}, { passive: false });

search.oninput = () => {
  find();
  select(null);
};
search.onkeydown = (event) => {
  if (event.key !== "Enter" || !matches.length) return;
  const at = matches.indexOf(selected);
  visit(matches.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % matches.length));
};

const keys = {
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  0: fit,
  "/": () => search.focus(),
  Escape: () => select(null),
  ArrowLeft: () => pan(80, 0),
  ArrowRight: () => pan(-80, 0),
  ArrowUp: () => pan(0, 80),
  ArrowDown: () => pan(0, -80),
};
window.onkeydown = (event) => {
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
};
byId("zoom-in").onclick = keys["+"];
byId("zoom-out").onclick = keys["-"];
byId("fit").onclick = fit;
window.onresize = () => pan(0, 0);

show(views.find((each) => each.name === first));
