// The page's scripts run as one, in the order search, canvas, page. They draw what gc computed,
// hold no rule of deletion, and set text only through textContent.
"use strict";

// find gives the objects that a query means, or nothing for an empty one. A query is targets
// as the commands take them, or else words that must all occur.
function find(query, objects, kinds) {
  let namespace;
  const words = ` ${query}`.toLowerCase()
    .replace(/\s(?:-n|--namespace)[\s=]+(\S+)/g, (_, name) => { namespace = name; return ""; })
    .split(/\s+/).filter((word) => !["", "-a", "--all-namespaces", "-n", "--namespace"].includes(word));
  if (words.length === 0) return namespace && objects.filter((o) => o.namespace === namespace);

  const inScope = namespace ? objects.filter((o) => o.namespace === namespace || o.namespace === "") : objects;
  const ofType = (list) => {
    const types = list.split(",");
    const meant = new Set(kinds.filter((kind) => types.some((type) => kind.spellings.includes(type))));
    return inScope.filter((o) => meant.has(o.kind));
  };
  const target = (word) => {
    const [, type, name] = word.match(/^([^/]*)\/?(.*)$/s);
    return type === "uid" ? inScope.filter((o) => o.uid?.toLowerCase() === name) : named(ofType(type), name);
  };
  const [first, ...names] = words;
  const asTargets = words.every((word) => word.includes("/")) ? words.flatMap(target)
    : names.length > 0 ? names.flatMap((name) => named(ofType(first), name))
    : ofType(first);
  const isOneWord = names.length === 0 && !first.includes("/"); // which may as well be the start of a name
  if (asTargets.length > 0 && !isOneWord) return asTargets;
  return [...asTargets, ...inScope.filter((o) => words.every((word) => textOf(o).includes(word)))];
}

// named takes a part of a name only if no object has just that name.
function named(candidates, name) {
  const exact = candidates.filter((o) => [o.name, `${o.namespace}/${o.name}`].some((own) => own.toLowerCase() === name));
  return exact.length > 0 ? exact : candidates.filter((o) => `${name.includes("/") ? `${o.namespace}/` : ""}${o.name}`.toLowerCase().includes(name));
}

function textOf(o) {
  return o.searchText ??= `${o.kind.name}/${o.name} ${o.namespace}/${o.name} ${o.notes ?? ""}`.toLowerCase();
}
