
// Places the objects, and draws those that are in sight.

const WIDTH = 212, HEIGHT = 42, COLUMN = 256, ROW = 64, MARGIN = 24, LANES = 7, LANE = 6;
const MOST_ARROWS = 300;

let shown = []; // in the order of the Tab key
const elements = new Map(); // by object

// isShown needs the parent's answer. A search looks into what is folded, until the reader folds or unfolds that.
function isShown(o, parent) {
  if (parent && !parent.shown) return false;
  if (!state.searching) return !parent?.folded;
  if (parent?.foldedInSearch) return false;
  return o.match || o.leadsToMatch || (o.underMatch && !(parent.foldedInSearch ?? parent.folded));
}

// layOut puts a first child on its parent's row, and any other object on a new one.
function layOut() {
  shown = [];
  let row = -1, deepest = -1;
  for (const o of forest) {
    const parent = objects[o.parent];
    o.open = false;
    o.shown = isShown(o, parent);
    if (!o.shown) continue;
    if (parent) parent.open = true;
    if (!parent || shown.at(-1) !== parent) row++;
    deepest = Math.max(deepest, o.depth);
    place(o, MARGIN + o.depth * COLUMN, row);
  }
  const inForest = shown.length, x = MARGIN + (deepest + 1) * COLUMN + (inForest > 0 ? MARGIN : 0);
  row = Math.max(row, layOutBeside(x));
  byId("canvas").style.width = `${(shown.length > inForest ? x : MARGIN + deepest * COLUMN) + WIDTH + MARGIN}px`;
  byId("canvas").style.height = `${2 * MARGIN + (row + 1) * ROW}px`;
  draw();
}

// layOutBeside puts the objects outside the forest in a column, each near what it has to do with. It gives the last row.
function layOutBeside(x) {
  const wanted = [];
  for (const o of beside) {
    o.shown = false;
    const partners = o.links.map((link) => link.from === o ? link.to : link.from);
    const inUse = partners.some((p) => !p.beside && (state.targets.has(p) || (state.allUses && p.shown)));
    const inPlan = state.outcomes.has(o) || state.effects.has(o) || state.causes.has(o) || state.targets.has(o);
    if (state.searching ? !o.match : !inUse && !inPlan && o !== state.revealed) continue;
    const near = [...partners, ...(o.owners ?? []).map((edge) => objects[edge.owner])].find((p) => !p.beside && p.shown);
    wanted.push({ o, row: near?.row ?? 0 });
  }
  let last = -1;
  for (const { o, row } of wanted.sort((a, b) => a.row - b.row)) {
    last = Math.max(last + 1, row);
    o.shown = true;
    place(o, x, last);
  }
  return last;
}

function place(o, x, row) {
  Object.assign(o, { x, row, y: MARGIN + row * ROW, place: shown.length });
  shown.push(o);
}

// draw makes elements only for what is in sight, so that their number does not grow with the graph.
function draw() {
  const top = viewport.scrollTop - ROW, left = viewport.scrollLeft - COLUMN;
  const sight = { top, left, bottom: top + viewport.clientHeight + 2 * ROW, right: left + viewport.clientWidth + 2 * COLUMN };
  sight.hasRow = (o) => o.y >= sight.top && o.y <= sight.bottom;
  drawNodes(sight);
  drawLines(sight);
}

// drawNodes also draws wherever the Tab key can go next: beside the focus, and at both ends.
function drawNodes(sight) {
  const focused = document.activeElement, around = focused.closest(".node")?.object;
  const wanted = shown.filter((o, i) => (sight.hasRow(o) && o.x >= sight.left && o.x <= sight.right) ||
    i === 0 || i === shown.length - 1 || (around?.shown && Math.abs(i - around.place) <= 1));
  const keep = new Set(wanted);
  for (const [o, node] of elements) {
    if (keep.has(o)) continue;
    elements.delete(o);
    node.remove();
  }
  let next = byId("nodes").firstChild;
  for (const o of wanted) {
    if (!elements.has(o)) elements.set(o, nodeFor(o));
    const node = elements.get(o);
    paint(node, o);
    if (node === next) next = next.nextSibling;
    else byId("nodes").insertBefore(node, next);
  }
  if (document.activeElement !== focused) focused.focus({ preventScroll: true }); // moving an element takes its focus
}

function nodeFor(o) {
  const node = Object.assign(element("div"), { object: o });
  const choose = element("button", "choose");
  choose.append(element("span", "kind", [o.kind.name, o.notes ?? o.namespace].filter(Boolean).join(" · ")), element("span", "name", o.name));
  choose.onclick = () => toggleChoice(o);
  choose.onpointerenter = choose.onfocus = () => inspect(o);
  node.append(choose);
  if (o.children > 0) {
    const fold = element("button", "fold");
    fold.ariaLabel = `Dependents of ${fullName(o)}`;
    fold.onclick = () => setFolded([o], o.open);
    node.append(fold);
  }
  node.append(element("span", "effect"), element("span", "fate"));
  return node;
}

function paint(node, o) {
  const outcome = state.outcomes.get(o), effect = state.effects.get(o)?.[0];
  const classes = { target: state.targets.has(o), match: o.match, beside: o.beside, harmed: effect?.kind.harm };
  node.className = ["node", outcome?.fate ?? "", ...Object.keys(classes).filter((name) => classes[name])].join(" ");
  Object.assign(node.style, { left: `${o.x}px`, top: `${o.y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
  Object.assign(node.querySelector(".choose"), { title: describe(o), ariaPressed: String(state.targets.has(o)) });
  label(node.querySelector(".fate"), outcome && [outcome.fate, outcome.step || ""].join(" ").trim());
  label(node.querySelector(".effect"), effect?.kind.tag);
  if (o.children === 0) return;
  label(node.querySelector(".fold"), o.open ? "−" : `+${o.children}`);
  node.querySelector(".fold").ariaExpanded = String(o.open);
}

// label leaves text that is unchanged alone, lest a click on it be lost.
function label(e, text = "") {
  e.hidden = text === "";
  if (e.textContent !== text) e.textContent = text;
}

function drawLines(sight) {
  const paths = new Map(); // by their look
  const add = (look, segment) => paths.set(look, (paths.get(look) ?? new Set()).add(segment));
  for (const o of shown) {
    const inSight = sight.hasRow(o);
    for (const edge of o.owners ?? []) {
      const owner = objects[edge.owner], further = edge.owner !== o.parent;
      const crosses = further ? inSight && (o.owners.length <= MOST_ARROWS || sight.hasRow(owner)) : owner.y <= sight.bottom && o.y >= sight.top;
      if (!owner.shown || !crosses || Math.min(owner.x, o.x) > sight.right || Math.max(owner.x, o.x) < sight.left) continue;
      add(`${edge.blocking && inSight ? "blocking" : ""} ${further ? "further" : ""}`,
        further ? curve(owner, o) : elbow(owner, o, sight.bottom + ROW));
    }
  }
  const arrows = [];
  const arrow = (look, { from, to }) => {
    const visible = from.shown && to.shown && from !== to && (sight.hasRow(from) || sight.hasRow(to));
    if (visible && arrows.length < MOST_ARROWS) arrows.push(pathFor(look, route(from, to, sight)));
  };
  for (const link of state.harms) arrow("harm", link);
  for (const link of state.inspected?.links ?? []) arrow("use near", link);
  for (const link of links) {
    if (state.allUses || state.targets.has(link.from) || state.targets.has(link.to)) arrow("use", link);
  }
  const ownership = [...paths].map(([look, segments]) => pathFor(look, [...segments].join("")));
  byId("lines").replaceChildren(...ownership, ...arrows.reverse());
}

function elbow(from, to, lowest) {
  const x = from.x + WIDTH, bend = to.x - 12;
  return `M${x} ${from.y + HEIGHT / 2}H${bend}V${Math.min(to.y, lowest) + HEIGHT / 2}H${to.x}`;
}

function curve(from, to) {
  const x = from.x + WIDTH, y = from.y + HEIGHT / 2, end = to.y + HEIGHT * 0.8;
  return `M${x} ${y}C${x + 60} ${y} ${to.x - 60} ${end} ${to.x} ${end}`;
}

// route runs between the rows and the columns, so that it crosses no object. Its ends are cut off out of sight.
function route(from, to, sight) {
  const near = (y) => Math.max(sight.top - ROW, Math.min(y, sight.bottom + ROW));
  const start = near(from.y) + HEIGHT, gutter = start + (from.beside ? 9 : 5), end = near(to.y) + HEIGHT * (to.beside ? 0.5 : 0.78);
  const [lane, side] = to.beside
    ? [to.x - 14 - (to.place % LANES) * LANE, to.x]
    : [to.x + WIDTH + 13 + (to.row % 3) * LANE, to.x + WIDTH];
  return `M${from.x + (from.beside ? 24 : WIDTH - 40)} ${start}V${gutter}H${lane}V${end}H${side}`;
}

function pathFor(look, segments) {
  const path = document.createElementNS(byId("edges").namespaceURI, "path");
  path.setAttribute("class", look);
  path.setAttribute("d", segments);
  return path;
}
