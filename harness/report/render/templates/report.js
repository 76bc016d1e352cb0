// Draws the tables of cases, and keeps the view in the address so that it can be linked to.
// Text from the report only ever becomes text nodes.
"use strict";

/**
 * @typedef {object} Summary
 * @property {string} verdict
 * @property {string} depth
 * @property {string[]} oracles
 * @property {string[]} findings
 * @property {string} family
 * @property {string} origin a suite, `file` or `fuzz`
 * @property {string} remark
 *
 * @typedef {object} Packed
 * @property {string[]} lanes each compiler with a target
 * @property {Summary[]} outcomes
 * @property {[number, string, number, number][]} cases how much of the previous id is shared, the
 *   rest of the id, the lane and the outcome
 *
 * @typedef {{id: string, lane: string, outcome: Summary}} Case
 */

const MARKS = new Map([["fail", "✗"], ["invalid", "!"], ["unchecked", "?"], ["pass", "✓"], ["unsupported", "–"]]);
const DEPTHS = ["none", "text", "assembled", "simulated", "hardware"];
const AXIS_ORDER = `i8 i16 i32 i64 i128 f16 bf16 f32 f64 v2f16 v2bf16 ptr untyped monotonic acquire release acq_rel
  seq_cst singlethread block cluster device system generic global shared`.split(/\s+/);
const PAGE = 200;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 */
function groupBy(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    const group = groups.get(name);
    if (group) group.push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/**
 * @param {HTMLSelectElement} select
 * @param {Iterable<string>} choices
 * @param {boolean} withAll
 */
function fill(select, choices, withAll) {
  if (withAll) select.append(make("option", { value: "" }, "all"));
  for (const value of choices) select.append(make("option", { value }, value));
}

/** @param {Record<string, string>} view */
const address = (view) => `#${new URLSearchParams(view)}`;

/** @param {string[]} names */
const headings = (names) => make("tr", {}, ...names.map((name) => make("th", { scope: "col" }, name)));

/** @type {Packed} */
const packed = JSON.parse(find("data", HTMLScriptElement).text);
let previousId = "";
/** @type {Case[]} */
const cases = packed.cases.map(([shared, rest, lane, outcome]) => {
  previousId = previousId.slice(0, shared) + rest;
  return { id: previousId, lane: packed.lanes[lane], outcome: packed.outcomes[outcome] };
});

/**
 * A table cell that counts the verdicts of some cases.
 * @param {Case[] | undefined} members
 * @param {string} href
 */
function tally(members, href) {
  if (!members) return make("td", {});
  const groups = groupBy(members, (member) => member.outcome.verdict);
  const present = [...MARKS.keys()].filter((verdict) => groups.has(verdict));
  /** @param {string} verdict */
  const count = (verdict) => groups.get(verdict)?.length ?? 0;
  const text = present.map((verdict) => `${MARKS.get(verdict)}${members.length > 1 ? ` ${count(verdict)}` : ""}`);
  const title = present.map((verdict) => `${count(verdict)} ${verdict}`).join(", ");
  const link = make("a", { href, title, ariaLabel: title }, text.join("\u2002"));
  const cell = make("td", { className: `cell ${present[0]}` }, link);
  cell.style.setProperty("--share", String(count("fail") / members.length));
  return cell;
}

/**
 * Orders names such as `acq_rel-acquire` and `block shared` by their parts, as the design lists them.
 * @param {string} a
 * @param {string} b
 */
function byAxis(a, b) {
  /** @param {string} name */
  const rank = (name) => name.split(/[- ]/).map((part) => AXIS_ORDER.indexOf(part) + 10).filter((at) => at >= 10).join();
  return rank(a).localeCompare(rank(b)) || a.localeCompare(b, "en", { numeric: true });
}

/**
 * A table of tallies.
 * @param {Case[]} members
 * @param {(member: Case) => string} rowOf
 * @param {(member: Case) => string} columnOf
 * @param {(row: string, column: string, first: Case) => string} hrefOf
 */
function pivot(members, rowOf, columnOf, hrefOf) {
  const columns = [...new Set(members.map(columnOf))].sort(byAxis);
  const rows = [...groupBy(members, rowOf)].sort(([a], [b]) => byAxis(a, b)).map(([row, inRow]) => {
    const cells = groupBy(inRow, columnOf);
    const tallies = columns.map((column) => {
      const inCell = cells.get(column);
      return tally(inCell, inCell ? hrefOf(row, column, inCell[0]) : "");
    });
    return make("tr", {}, make("th", { scope: "row" }, row), ...tallies);
  });
  return make("table", {}, headings(["", ...columns]), ...rows);
}

function drawLanes() {
  /** @param {Case} member */
  const suiteOf = ({ outcome }) => (outcome.origin === "file" ? "files" : outcome.origin);
  // Intrinsics name dozens of targets of their own, each for a few cases.
  const main = new Set(cases.filter(({ outcome }) => !outcome.family).map(({ lane }) => lane));
  /** @param {Case} member */
  const rowOf = ({ lane }) => (main.has(lane) ? lane : lane.replace(/ sm_\S+/, " the intrinsics' own targets"));
  const table = pivot(cases, rowOf, suiteOf, (row, suite) =>
    address({ q: suite === "files" ? "" : `^${suite}/`, lane: main.has(row) ? row : "" }));
  find("lane-table", HTMLElement).replaceChildren(table);
}

/** @param {Case} member */
function cellOf({ id }) {
  const [, family, ...rest] = id.split("/");
  const operation = family === "rmw" ? `rmw/${rest.shift()}` : family;
  const type = family === "fence" ? "untyped" : rest.shift() ?? "";
  const [ordering, scope, space] = rest;
  return { operation, type, ordering, place: family === "fence" ? scope : `${scope} ${space}` };
}

const atomics = groupBy(cases.filter(({ outcome }) => outcome.origin === "atomics"), (member) => member.lane);
const matrixLane = find("matrix-lane", HTMLSelectElement);

/** @param {string} [chosen] an operation and a type, with a slash between */
function drawMatrix(chosen) {
  const lane = matrixLane.value;
  const members = atomics.get(lane) ?? [];
  const table = pivot(members, (it) => cellOf(it).operation, (it) => cellOf(it).type, (operation, type) =>
    address({ cell: type === "untyped" ? operation : `${operation}/${type}`, lane }));
  find("matrix-table", HTMLElement).replaceChildren(table);
  const inside = members.filter(({ id }) => id.startsWith(`atomics/${chosen}/`));
  const detail = pivot(inside, (it) => cellOf(it).ordering, (it) => cellOf(it).place, (_row, _column, first) =>
    address({ q: first.id, lane }));
  detail.createCaption().append(`${chosen}: ordering by scope and space`);
  find("matrix-cell", HTMLElement).replaceChildren(inside.length ? detail : "");
}

const intrinsics = groupBy(cases.filter(({ outcome }) => outcome.family), ({ lane }) => lane.replace(/ sm_\S+/, ""));
const familyCompiler = find("family-compiler", HTMLSelectElement);

function drawFamilies() {
  const families = groupBy(intrinsics.get(familyCompiler.value) ?? [], ({ outcome }) => outcome.family);
  const rows = [...families].sort(([a], [b]) => a.localeCompare(b)).map(([family, members]) => {
    const each = [...groupBy(members, ({ id }) => id.split("/").find((part) => part.startsWith("llvm.")) ?? id).values()];
    const deepest = each.map((own) => Math.max(...own.map(({ outcome }) => DEPTHS.indexOf(outcome.depth))));
    const failing = each.filter((own) => own.some(({ outcome }) => outcome.verdict === "fail")).length;
    const counts = [each.length, ...DEPTHS.map((_, depth) => deepest.filter((it) => it === depth).length), failing];
    const name = make("th", { scope: "row" }, make("a", { href: address({ q: `family:${family}` }) }, family));
    return make("tr", {}, name, ...counts.map((count) => make("td", { className: "number" }, count ? String(count) : "")));
  });
  const names = ["Family", "Intrinsics", "Not checked", "Text only", "Assembled", "Simulated", "Hardware", "Failing"];
  find("family-table", HTMLElement).replaceChildren(make("table", {}, headings(names), ...rows));
}

const search = find("search", HTMLInputElement);
const verdictFilter = find("verdict", HTMLSelectElement);
const laneFilter = find("lane", HTMLSelectElement);
const more = find("more", HTMLButtonElement);
let shown = PAGE;

/** @param {Case} member */
function caseRow({ id, lane, outcome }) {
  const links = outcome.findings.flatMap((finding) => [make("a", { href: `#${finding}` }, finding), " "]);
  return make("tr", {},
    make("td", { className: `word ${outcome.verdict}` }, `${MARKS.get(outcome.verdict)} ${outcome.verdict}`),
    make("td", {}, make("code", {}, id)),
    make("td", {}, lane),
    make("td", {}, outcome.oracles.join(", ")),
    make("td", {}, ...links, outcome.remark));
}

function drawCases() {
  const query = search.value.trim().toLowerCase();
  /** @param {Summary} outcome */
  const describe = (outcome) => `${outcome.findings} ${outcome.remark} family:${outcome.family}`.toLowerCase();
  const described = new Set(packed.outcomes.filter((outcome) => describe(outcome).includes(query)));
  const matching = cases.filter(({ id, lane, outcome }) =>
    (!verdictFilter.value || outcome.verdict === verdictFilter.value)
    && (!laneFilter.value || lane === laneFilter.value)
    && (described.has(outcome) || `^${id}`.toLowerCase().includes(query)));
  const names = ["Verdict", "Case", "Compiler and target", "Judged by", "Findings or reason"];
  const table = make("table", {}, headings(names), ...matching.slice(0, shown).map(caseRow));
  find("case-table", HTMLElement).replaceChildren(table);
  find("case-count", HTMLOutputElement).value = `${matching.length} of ${cases.length} cases`;
  more.hidden = matching.length <= shown;
}

/** @param {HTMLDetailsElement} finding */
function showGuiltyLines(finding) {
  for (const pane of finding.querySelectorAll(".panes pre")) {
    const mark = pane.querySelector("mark");
    if (mark) pane.scrollTop = mark.offsetTop - pane.clientHeight / 2;
  }
}

function wireFindings() {
  const findings = [...document.querySelectorAll("details")];
  if (!findings.length) return;
  const text = find("finding-search", HTMLInputElement);
  const kind = find("finding-kind", HTMLSelectElement);
  fill(kind, new Set(findings.map((finding) => finding.dataset.kind ?? "")), true);
  const filter = () => {
    for (const finding of findings) {
      const matches = finding.textContent?.toLowerCase().includes(text.value.toLowerCase());
      finding.hidden = !matches || (kind.value !== "" && finding.dataset.kind !== kind.value);
    }
    const visible = findings.filter((finding) => !finding.hidden).length;
    find("finding-count", HTMLOutputElement).value = `${visible} of ${findings.length} findings`;
  };
  for (const control of [text, kind]) control.addEventListener("input", filter);
  for (const finding of findings) {
    finding.addEventListener("toggle", () => showGuiltyLines(finding));
    const [button, command] = [finding.querySelector("button"), finding.querySelector(".command code")];
    button?.addEventListener("click", () => {
      if (command) getSelection()?.selectAllChildren(command);
      navigator.clipboard?.writeText(command?.textContent ?? "").then(() => (button.textContent = "Copied"), () => {});
    });
  }
}

function followAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  const finding = document.getElementById(location.hash.slice(1));
  if (finding instanceof HTMLDetailsElement) {
    Object.assign(finding, { open: true, hidden: false }).scrollIntoView();
  } else if (view.has("cell")) {
    matrixLane.value = view.get("lane") ?? matrixLane.value;
    drawMatrix(view.get("cell") ?? "");
    find("matrix-cell", HTMLElement).focus();
  } else if (view.has("q")) {
    search.value = view.get("q") ?? "";
    verdictFilter.value = view.get("verdict") ?? "";
    laneFilter.value = view.get("lane") ?? "";
    shown = PAGE;
    drawCases();
    find("cases", HTMLElement).scrollIntoView();
  }
}

fill(verdictFilter, MARKS.keys(), true);
fill(laneFilter, packed.lanes, true);
fill(matrixLane, atomics.keys(), false);
fill(familyCompiler, intrinsics.keys(), false);
for (const [section, groups] of Object.entries({ matrix: atomics, intrinsics })) {
  for (const id of [section, `${section}-link`]) find(id, HTMLElement).hidden = !groups.size;
}
for (const control of [search, verdictFilter, laneFilter]) {
  control.addEventListener("input", () => {
    shown = PAGE;
    drawCases();
    history.replaceState(null, "", address({ q: search.value, verdict: verdictFilter.value, lane: laneFilter.value }));
  });
}
more.addEventListener("click", () => {
  shown += PAGE;
  drawCases();
});
matrixLane.addEventListener("input", () => drawMatrix());
familyCompiler.addEventListener("input", drawFamilies);
find("theme", HTMLButtonElement).addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("hashchange", followAddress);
wireFindings();
drawLanes();
drawMatrix();
drawFamilies();
drawCases();
followAddress();
