// Draws what gc computed. It holds no rule of deletion, and sets text only through textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const objects = data.objects; // depth first, so a parent comes before its children
const viewport = byId("viewport");

const WIDTH = 236, HEIGHT = 42, COLUMN = 284, ROW = 56, MARGIN = 24;
const MOST_UNFOLDED = 50, MOST_WARNINGS = 20;

for (const o of objects) {
  o.children = 0;
  o.depth = o.parent < 0 ? 0 : objects[o.parent].depth + 1;
  o.searchText = `${o.kind}/${o.name} ${o.namespace}/${o.name} ${o.notes ?? ""}`.toLowerCase();
  if (o.parent >= 0) objects[o.parent].children++;
}
for (const o of objects) o.folded = o.children > MOST_UNFOLDED;

let policy = data.policies.indexOf(data.policy);
let choice = data.opening; // {title, targets, plans}
let outcomes = new Map();
let shown = [];

function element(tag, className, text) {
  const e = document.createElement(tag);
  e.className = className;
  e.textContent = text ?? "";
  return e;
}

// search marks the matches, and the owners that lead to them.
function search(terms) {
  for (const o of objects) {
    o.match = terms.length > 0 && terms.every((term) => o.searchText.includes(term));
    o.leadsToMatch = false;
  }
  for (const o of objects.toReversed()) {
    if ((o.match || o.leadsToMatch) && o.parent >= 0) objects[o.parent].leadsToMatch = true;
  }
}

// layOut puts a first child on its parent's row, and any other object on a new one.
function layOut() {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  search(terms);
  shown = [];
  let row = -1, deepest = 0;
  for (const o of objects) {
    const parent = objects[o.parent];
    o.underMatch = parent !== undefined && (parent.match || parent.underMatch);
    const unfolded = parent === undefined || (parent.shown && !parent.folded);
    o.shown = o.match || o.leadsToMatch || (unfolded && (terms.length === 0 || o.underMatch));
    if (!o.shown) continue;
    if (parent === undefined || shown.at(-1) !== parent) row++;
    o.x = MARGIN + o.depth * COLUMN;
    o.y = MARGIN + row * ROW;
    deepest = Math.max(deepest, o.depth);
    shown.push(o);
  }
  byId("canvas").style.width = `${2 * MARGIN + deepest * COLUMN + WIDTH}px`;
  byId("canvas").style.height = `${2 * MARGIN + (row + 1) * ROW}px`;
  byId("count").textContent = terms.length > 0
    ? `${objects.filter((o) => o.match).length} of ${objects.length} match`
    : `${objects.length} object${objects.length === 1 ? "" : "s"}`;
  draw();
}

// draw makes elements only for what is in sight, so that their number does not grow with the graph.
function draw() {
  const top = viewport.scrollTop - ROW, bottom = top + viewport.clientHeight + 2 * ROW;
  const left = viewport.scrollLeft - COLUMN, right = left + viewport.clientWidth + 2 * COLUMN;
  const nodes = [], paths = new Map();
  for (const o of shown) {
    const inSight = o.y >= top && o.y <= bottom;
    if (inSight && o.x >= left && o.x <= right) nodes.push(nodeFor(o));
    for (const edge of o.owners ?? []) {
      const owner = objects[edge.owner], further = edge.owner !== o.parent;
      const crosses = further ? inSight : owner.y <= bottom && o.y >= top;
      if (!owner.shown || !crosses || Math.min(owner.x, o.x) > right || Math.max(owner.x, o.x) < left) continue;
      const look = `${edge.blocking && inSight ? "blocking" : ""} ${further ? "further" : ""}`;
      if (!paths.has(look)) paths.set(look, new Set());
      paths.get(look).add(further ? curve(owner, o) : elbow(owner, o, bottom + ROW));
    }
  }
  const focused = document.activeElement.id;
  byId("nodes").replaceChildren(...nodes);
  byId("edges").replaceChildren(...[...paths].map(([look, segments]) => pathFor(look, segments)));
  byId(focused)?.focus({ preventScroll: true });
}

function elbow(from, to, lowest) {
  const x = from.x + WIDTH, bend = (x + to.x) / 2;
  return `M${x} ${from.y + HEIGHT / 2}H${bend}V${Math.min(to.y, lowest) + HEIGHT / 2}H${to.x}`;
}

function curve(from, to) {
  const x = from.x + WIDTH, y = from.y + HEIGHT / 2, end = to.y + HEIGHT * 0.8;
  return `M${x} ${y}C${x + 60} ${y} ${to.x - 60} ${end} ${to.x} ${end}`;
}

function pathFor(look, segments) {
  const path = document.createElementNS(byId("edges").namespaceURI, "path");
  path.setAttribute("class", look);
  path.setAttribute("d", [...segments].join(""));
  return path;
}

const fullName = (o) => `${o.kind} ${o.namespace ? `${o.namespace}/` : ""}${o.name}`;

function nodeFor(o) {
  const outcome = outcomes.get(o);
  const node = element("div", `node ${outcome?.fate ?? ""}`);
  node.classList.toggle("target", o.chosenIn === choice && choice !== undefined);
  node.classList.toggle("match", o.match);
  Object.assign(node.style, { left: `${o.x}px`, top: `${o.y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });

  const choose = element("button", "choose");
  choose.id = `choose-${o.index}`;
  choose.title = [fullName(o), o.notes, outcome && `${outcome.fate}: ${outcome.reason}`].filter(Boolean).join("\n");
  choose.append(element("span", "kind", [o.kind, o.notes ?? o.namespace].filter(Boolean).join(" · ")), element("span", "name", o.name));
  choose.onclick = () => show({ title: fullName(o), targets: [o.index], plans: o.plans });
  choose.onpointerenter = choose.onfocus = () => { byId("detail").textContent = choose.title; };
  node.append(choose);

  if (o.children > 0) {
    const fold = element("button", "fold", o.folded ? `+${o.children}` : "−");
    fold.id = `fold-${o.index}`;
    fold.ariaLabel = `Dependents of ${fullName(o)}`;
    fold.ariaExpanded = String(!o.folded);
    fold.onclick = () => { o.folded = !o.folded; layOut(); };
    node.append(fold);
  }
  if (outcome) node.append(element("span", "fate", outcome.step ? `${outcome.fate} ${outcome.step}` : outcome.fate));
  return node;
}

// show colours the graph by the plan for a choice of objects.
function show(next) {
  choice = next;
  for (const target of choice?.targets ?? []) objects[target].chosenIn = choice;
  const plan = choice?.plans?.[policy];
  outcomes = new Map((plan?.outcomes ?? []).map(([object, fate, reason, step]) =>
    [objects[object], { fate: data.fates[fate], reason: data.texts[reason], step }]));

  byId("title").textContent = choice ? `Deleting ${choice.title}` : "Choose an object";
  byId("tally").textContent = plan ? data.texts[plan.tally]
    : choice ? "This page had no room for that plan. Run gc plan on the object."
    : "Its deletion is then shown under the policy above. Nothing is deleted.";
  const warnings = (plan?.warnings ?? []).map((text) => data.texts[text]);
  if (warnings.length > MOST_WARNINGS) warnings.splice(MOST_WARNINGS, Infinity, `and ${warnings.length - MOST_WARNINGS} more`);
  byId("warnings").replaceChildren(...warnings.map((text) => element("li", "", text)));
  draw();
}

function foldAll(folded) {
  for (const o of objects) o.folded = folded;
  layOut();
}

objects.forEach((o, index) => { o.index = index; });
data.policies.forEach((name, index) => {
  const radio = Object.assign(document.createElement("input"), { type: "radio", name: "policy", value: name, checked: index === policy });
  radio.onchange = () => { policy = index; show(choice); };
  const label = element("label", "", ` ${name}`);
  label.prepend(radio);
  byId("policies").append(label);
});
byId("partial").hidden = data.partial.length === 0;
byId("partial").lastElementChild.replaceChildren(...data.partial.map((text) => element("li", "", text)));
byId("search").oninput = () => { viewport.scrollTo(0, 0); layOut(); };
byId("fold-all").onclick = () => foldAll(true);
byId("unfold-all").onclick = () => foldAll(false);
viewport.onscroll = window.onresize = draw;

layOut();
show(choice);
