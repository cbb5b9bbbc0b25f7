
// Holds what the reader has chosen, and fills the panel.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const viewport = byId("viewport");

const MOST_UNFOLDED = 50, MOST_LISTED = 20, MOST_USES_AT_FIRST = 100;

const objects = data.objects; // depth first, so a parent comes before its children
objects.forEach((o, index) => {
  Object.assign(o, { index, kind: data.kinds[o.kind], children: 0, links: [], depth: (objects[o.parent]?.depth ?? -1) + 1 });
  if (o.parent >= 0) objects[o.parent].children++;
});
for (const o of objects) o.folded = o.children > MOST_UNFOLDED;
const forest = objects.filter((o) => !o.beside), beside = objects.filter((o) => o.beside);

const links = data.uses.map(([user, used, manner]) => ({ from: objects[user], to: objects[used], manner: data.texts[manner] }));
for (const link of links) {
  link.from.links.push(link);
  link.to.links.push(link);
}

const OPENING = "opening";
const state = {
  policy: data.policies.indexOf(data.policy),
  chosen: data.opening ? OPENING : null, // or an object's index
  ...history.state, // after Back or a reload
  allUses: links.length <= MOST_USES_AT_FIRST,
  searching: false,
  inspected: undefined, // under the pointer or the focus
  revealed: undefined,
  // What showPlan makes of the policy and the choice:
  targets: new Set(), outcomes: new Map(), effects: new Map(), causes: new Set(), harms: [],
};

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const fullName = (o) => `${o.kind.name} ${o.namespace ? `${o.namespace}/` : ""}${o.name}`;

function describe(o) {
  const outcome = state.outcomes.get(o), effects = state.effects.get(o)?.slice(0, 3) ?? [];
  return [fullName(o), o.notes, outcome && `${outcome.fate}: ${outcome.reason}`, ...effects.map((e) => `${e.kind.tag}: ${e.reason}`)]
    .filter(Boolean).join("\n");
}

function inspect(o) {
  state.inspected = o;
  byId("detail").textContent = o ? describe(o) : "";
  draw();
}

function currentChoice() {
  if (state.chosen === OPENING) return data.opening;
  const o = objects[state.chosen];
  return o && { title: fullName(o), targets: [o.index], plans: o.plans };
}

function choose(chosen) {
  state.chosen = chosen;
  remember();
  showPlan();
}

function toggleChoice(o) {
  choose(state.targets.size === 1 && state.targets.has(o) ? null : o.index);
}

// remember is in place of the browser's own memory of form fields, which would set a radio button and tell nobody.
function remember() {
  history.replaceState({ policy: state.policy, chosen: state.chosen }, "");
}

// showPlan colours the graph by the plan for the choice under the policy.
function showPlan() {
  const choice = currentChoice(), plan = choice?.plans?.[state.policy] ?? choice?.plans?.[0]; // one may stand for all
  const effects = (plan?.effects ?? []).toSorted((a, b) => a[1] - b[1]).map(([object, kind, reason, cause]) =>
    ({ from: objects[object], to: objects[cause], kind: data.effects[kind], reason: data.texts[reason] }));
  state.targets = new Set(choice?.targets.map((index) => objects[index]));
  state.outcomes = new Map(plan?.outcomes.map(([object, fate, reason, step]) =>
    [objects[object], { fate: data.fates[fate], reason: data.texts[reason], step }]));
  state.effects = Map.groupBy(effects, (e) => e.from);
  state.harms = effects.filter((e) => e.kind.harm && e.to);
  state.causes = new Set(state.harms.map((e) => e.to));

  byId("title").textContent = choice ? `Deleting ${choice.title}` : "Choose an object";
  byId("clear").hidden = !choice;
  byId("tally").textContent = plan ? data.texts[plan.tally]
    : choice ? "This page has no plan for that. Run gc plan on the object."
    : "Its deletion is then shown under the policy above. Nothing is deleted.";
  byId("effects").replaceChildren(...[...Map.groupBy(effects, (e) => e.kind)].map(([kind, all]) =>
    section(kind.title, all, (e) => entry(e.from, `: ${e.reason}`), kind.harm ? "harm" : "")));
  byId("warnings").replaceChildren(...some(plan?.warnings ?? [], (text) => element("li", "", data.texts[text])));
  showUses(state.targets.size === 1 ? [...state.targets][0] : undefined);
  refresh();
  inspect(state.inspected);
}

function showUses(o) {
  const uses = o?.links.filter((link) => link.from === o) ?? [], users = o?.links.filter((link) => link.to === o) ?? [];
  const note = (other, link) => `${other.beside && other.notes ? `, ${other.notes}` : ""}${link.manner}`;
  byId("uses").replaceChildren(
    section("It uses", uses, (link) => entry(link.to, note(link.to, link))),
    section("It is used by", users, (link) => entry(link.from, link.manner)));
}

function section(title, items, itemFor, className = "") {
  const e = element("section", className), list = element("ul");
  list.append(...some(items, itemFor));
  if (items.length > 0) e.append(element("h2", "", `${title} (${items.length})`), list);
  return e;
}

function some(items, itemFor) {
  const more = items.length - MOST_LISTED;
  return [...items.slice(0, MOST_LISTED).map(itemFor), ...(more > 0 ? [element("li", "", `and ${more} more`)] : [])];
}

// entry names an object, with a way to it.
function entry(o, text) {
  const item = element("li"), button = element("button", "", `${o.kind.name}/${o.name}`);
  button.onclick = () => {
    if (!o.shown && state.searching) {
      byId("search").value = "";
      search();
    }
    reveal(o);
    elements.get(o).querySelector(".choose").focus();
  };
  item.append(button, text);
  return item;
}

// reveal unfolds the way to an object, and scrolls there.
function reveal(o) {
  state.revealed = o;
  for (let above = objects[o.parent]; above; above = objects[above.parent]) above.folded = false;
  refresh();
  const clear = (at, size, from, length) => at >= from && at + size <= from + length ? from : at + (size - length) / 2;
  viewport.scrollTo(clear(o.x, WIDTH, viewport.scrollLeft, viewport.clientWidth), clear(o.y, HEIGHT, viewport.scrollTop, viewport.clientHeight));
  draw();
}

// refresh lays the graph out, and says how much of the plan that leaves unseen.
function refresh() {
  layOut();
  const unseen = [...new Set([...state.outcomes.keys(), ...state.effects.keys()])].filter((o) => !o.shown).length;
  const cause = state.searching ? "left out by the search" : "folded away";
  byId("unseen").textContent = unseen === 0 ? "" : `${unseen} of these ${unseen === 1 ? "is" : "are"} ${cause}.`;
}

// search marks the matches, the owners that lead to them, and what they own.
function search() {
  const found = find(byId("search").value, objects, data.kinds), matches = new Set(found);
  state.searching = found !== undefined;
  for (const o of objects) {
    const parent = objects[o.parent];
    Object.assign(o, { match: matches.has(o), leadsToMatch: false, foldedInSearch: undefined, underMatch: parent?.match || parent?.underMatch });
  }
  for (const o of forest.toReversed()) {
    if ((o.match || o.leadsToMatch) && o.parent >= 0) objects[o.parent].leadsToMatch = true;
  }
  byId("count").textContent = state.searching ? `${matches.size} of ${objects.length} match`
    : `${forest.length} object${forest.length === 1 ? "" : "s"}`;
}

function setFolded(owners, folded) {
  for (const o of owners) o[state.searching ? "foldedInSearch" : "folded"] = folded;
  refresh();
}

// revealChoice starts at the top, and goes on to the chosen object if there is one.
function revealChoice() {
  const [target] = state.targets;
  viewport.scrollTo(0, 0);
  if (target && !state.searching) reveal(target);
  else refresh();
}

// showControls also runs after the browser has had its say on the form fields.
function showControls() {
  byId("policies").elements[state.policy].checked = true;
  byId("all-uses").checked = state.allUses;
}

data.policies.forEach((name, index) => {
  const radio = Object.assign(document.createElement("input"), { type: "radio", name: "policy", value: name, autocomplete: "off" });
  radio.onchange = () => { state.policy = index; choose(state.chosen); };
  const label = element("label", "", ` ${name}`);
  label.prepend(radio);
  byId("policies").append(label);
});
byId("partial").hidden = data.partial.length === 0;
byId("partial").open = viewport.clientWidth < innerWidth; // the panel is too small for it when it lies below
byId("partial").lastElementChild.replaceChildren(...data.partial.map((text) => element("li", "", text)));
byId("search").oninput = () => { search(); revealChoice(); };
byId("fold-all").onclick = () => setFolded(forest, true);
byId("unfold-all").onclick = () => setFolded(forest, false);
byId("all-uses").parentElement.hidden = links.length === 0;
byId("all-uses").onchange = (event) => { state.allUses = event.target.checked; refresh(); };
byId("clear").onclick = () => { choose(null); viewport.focus(); };
byId("nodes").addEventListener("focusin", (event) => {
  if (event.target.matches(":focus-visible")) event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
  draw();
});
document.onkeydown = (event) => {
  const clearsSearch = event.target === byId("search") && event.target.value !== "";
  if (event.key === "Escape" && !clearsSearch) choose(null);
};
viewport.onscroll = window.onresize = draw;
window.onpageshow = showControls;

showControls();
search();
showPlan();
revealChoice();
