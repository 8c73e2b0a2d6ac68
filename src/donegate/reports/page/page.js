// Text only ever enters the page as text nodes, so nothing that an agent wrote can become markup.

const SIGNS = { passed: "✓", failed: "✕", error: "!", missing: "·" };
const SPEAKERS = { task: "Instruction", user: "User", agent: "Agent", done: "Agent: “done”", gave_up: "Agent gives up" };
const TONES = { accepted: "passed", refused: "failed", exhausted: "failed", unverified: "error" };
const ROWS_AT_ONCE = 200;

const byId = (id) => document.getElementById(id);
const data = (id) => JSON.parse(byId(id)?.textContent ?? "null");

function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.flat().filter(Boolean));
  return element;
}

// The grid

const rows = data("rows");
rows.forEach((row, index) => {
  row.cells.forEach((cell, at) => Object.assign(cell, { task: row.task, row: index, trial: at + 1 }));
});
let matching = new Set();
let waiting = [];

const addressOf = ({ task, trial }) => `#${new URLSearchParams({ task, trial })}`;
const marksOf = (cell) => [cell.outcome, cell.falseDone && "false done", cell.findings && "findings"].filter(Boolean);
const sign = (tag, cell) => make(`${tag}.cell.${marksOf(cell).join(".").replace(" ", "-")}`, SIGNS[cell.outcome]);

function drawCell(cell) {
  const link = sign("a", cell);
  link.href = addressOf(cell);
  link.title = `Trial ${cell.trial}: ${marksOf(cell).join(", ")}`;
  link.setAttribute("aria-label", `${cell.task}, ${link.title}`);
  if (!matching.has(cell)) link.classList.add("faded");
  return link;
}

function drawRow(row) {
  const name = make("th", row.task, row.notes.map((note) => make("small", note)));
  name.scope = "row";
  const cells = make("td", make("div.cells", row.cells.map(drawCell)));
  return make("tr", name, cells, row.rates.map((rate) => make("td", rate)));
}

function drawMore() {
  const drawn = waiting.splice(0, ROWS_AT_ONCE).map(drawRow);
  byId("grid").append(...drawn);
  byId("more").hidden = !waiting.length;
  return drawn;
}

function filter() {
  const name = byId("name").value.trim().toLowerCase();
  const outcome = byId("outcome").value;
  const [falseDone, findings] = [byId("false-done").checked, byId("findings").checked];
  const fits = (cell) =>
    (!outcome || cell.outcome === outcome) && (!falseDone || cell.falseDone) && (!findings || cell.findings);
  waiting = rows.filter((row) => row.task.toLowerCase().includes(name) && row.cells.some(fits));
  matching = new Set(waiting.flatMap((row) => row.cells.filter(fits)));
  byId("count").value = `${waiting.length} of ${rows.length} tasks`;
  byId("grid").replaceChildren();
  drawMore();
}

// A trial's story

const dialog = byId("story");
const outcomeOf = (passed) => (passed === null ? "missing" : passed ? "passed" : "failed");
const block = (text) => text && make("pre", text);
const section = (title, items) => items.length > 0 && make("section", make("h3", title), items);

function drawImage(event) {
  if (!event.image) return event.noImage && make("p.quiet", event.noImage);
  const image = Object.assign(make("img"), { src: data(event.image), alt: "The screen at this step" });
  const button = Object.assign(make("button.screen", image), { title: "Enlarge or shrink" });
  button.onclick = () => button.classList.toggle("large");
  return button;
}

function drawEvent(event) {
  if (event.kind === "gap") return make("li.quiet", event.text);
  if (event.kind === "call") {
    const output = block(event.text) || make("p.quiet", "No output.");
    const call = make("details", make("summary", event.title), block(event.input), output);
    return make(`li.call.${outcomeOf(event.passed)}`, call, drawImage(event));
  }
  const isGate = event.kind === "gate";
  const speaker = make("b", isGate ? `Gate: ${event.decision}` : SPEAKERS[event.kind]);
  const style = isGate ? `gate.${TONES[event.decision]}` : event.kind;
  return make(`li.said.${style}`, speaker, block(event.text), drawImage(event));
}

function drawDiff(diff) {
  if (!diff) return make("p.quiet", "Nothing was changed.");
  const kindOf = (line) =>
    /^(diff |--- |\+\+\+ )/.test(line) ? "file" : ({ "+": "added", "-": "removed", "@": "quiet" }[line[0]] ?? "same");
  return make("pre.diff", diff.replace(/\n$/, "").split("\n").map((line) => make(`span.${kindOf(line)}`, `${line}\n`)));
}

function drawExpectation({ description, passed, reason }) {
  const word = passed === null ? "unknown" : passed ? "met" : "not met";
  return make("div.item", make(`b.tag.${outcomeOf(passed)}`, word), description, !passed && block(reason));
}

function drawFinding({ kind, path, detail }) {
  return make("div.item", make("b.tag.error", kind), path && make("code", `${path} `), detail);
}

function drawStory(cell) {
  const story = data(`story-${cell.row}-${cell.trial}`);
  if (cell.outcome === "missing") return make("p.warning", "This trial has not ended, or its result is damaged.");
  if (!story) return make("p.warning", "This story is left out, to keep the page quick. It is in the run folder.");
  return [
    make("dl.facts", story.facts.map(([name, value]) => make("div", make("dt", name), make("dd", value)))),
    section("Error", story.error ? [block(story.error)] : []),
    section("Verdict", story.reason ? [block(story.reason)] : []),
    section("Expectations", story.expectations.map(drawExpectation)),
    section("Findings", story.findings.map(drawFinding)),
    section("What happened", [
      story.problem && make("p.warning", story.problem),
      make("ol.events", story.events.map(drawEvent)),
    ]),
    ...story.diffs.map(([title, diff]) => section(title, [drawDiff(diff)])),
    make("p.quiet", "The trial's files are in the run's folder, under ", make("code", story.folder)),
  ];
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const cell = rows.find((row) => row.task === wanted.get("task"))?.cells[wanted.get("trial") - 1];
  if (!cell) return dialog.close();
  const tags = marksOf(cell).map((mark, at) => make(`b.tag.${at ? "error" : mark}`, mark));
  byId("title").replaceChildren(make("span", `${cell.task} #${cell.trial} `), ...tags);
  byId("told").replaceChildren(make("div", drawStory(cell)));
  const order = [...matching];
  const at = order.indexOf(cell);
  for (const [id, other] of [["previous", order[at - 1]], ["next", order[at + 1]]]) {
    byId(id).disabled = !other;
    byId(id).onclick = () => location.replace(addressOf(other));
  }
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

byId("warnings").append(...data("left-out").map((text) => make("p.warning", text)));
byId("legend").append(
  ...Object.keys(SIGNS).map((outcome) => make("li", sign("span", { outcome }), outcome)),
  make("li", make("span.cell.false-done"), "false done at first"),
  make("li", make("span.cell.findings"), "findings"),
);
byId("filters").oninput = filter;
byId("more").onclick = () => drawMore()[0].querySelector("a").focus();
byId("close").onclick = () => dialog.close();
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
// Without its fragment gone, a second click on the same trial would change nothing.
dialog.onclose = () => !dialog.open && location.hash && history.pushState(null, "", location.href.split("#")[0]);
addEventListener("hashchange", followAddress);
filter();
followAddress();
