// A graph is drawn as its schedule: a row for each step, and a lane at the left for each tensor
// that is live. Only the rows on screen exist, so the size of the model does not matter.
// Whatever comes from the model reaches the page as a text node, and never as markup.
"use strict";

const $ = (selector) => document.querySelector(selector);
const plan = JSON.parse($("#plan").textContent);
const ROW = 24;
const MARGIN = 16;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) made.append(child);
  return made;
}

function withUnit(amount, unit) {
  const power = Math.max(0, Math.floor(Math.log10(amount / 0.9995) / 3));
  return `${Number((amount / 1000 ** power).toPrecision(3))} ${" kMGTPE"[power].trim()}${unit}`;
}
const bytes = (amount) => withUnit(amount, "B");
const flops = (amount) => withUnit(amount, "FLOP");
const time = (ms) => (ms < 1 ? `${Number((ms * 1000).toPrecision(3))} µs` : `${ms.toFixed(2)} ms`);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const sum = (values) => values.reduce((a, b) => a + b, 0);

// Rows are the steps, with each input just before its first reader and each output after its writer.
function layOut(graph) {
  const rows = [];
  const wires = graph.tensors.map((tensor) => ({ ...tensor, writer: -1, readers: [] }));
  const add = (row) => {
    for (const input of row.inputs) wires[input].readers.push(rows.length);
    for (const output of row.outputs) wires[output].writer = rows.length;
    const names = row.outputs.flatMap((output) => wires[output].names);
    row.text = [row.op, row.name, row.kernel, ...names].join("\n").toLowerCase();
    rows.push(row);
  };
  const addPort = (op, wire, ends) =>
    add({ op, name: wire.names.join(", "), result: wire.type, kernel: "", isPort: true, ...ends });
  for (const step of graph.steps) {
    for (const input of step.inputs) {
      if (wires[input].writer < 0) addPort("input", wires[input], { inputs: [], outputs: [input] });
    }
    add({ ...step, at: rows.length });
    for (const output of step.outputs) {
      if (wires[output].is_output) addPort("output", wires[output], { inputs: [output], outputs: [] });
    }
  }
  const steps = rows.filter((row) => !row.isPort);
  const isTimed = steps.some((step) => step.milliseconds > 0);
  const cost = (step) => (isTimed ? step.milliseconds : step.flops);
  const costs = steps.map(cost).sort((a, b) => a - b);
  const mostCost = largest(costs);
  return {
    rows, wires, steps, isTimed, cost,
    showCost: isTimed ? time : flops,
    lanes: assignLanes(rows, wires),
    mostCost,
    // One giant step would otherwise flatten the bars of all the others.
    tallCost: Math.min(mostCost, 4 * costs[Math.floor(0.98 * costs.length)] || mostCost),
    mostLive: largest(steps.map((step) => step.live_bytes)),
  };
}

// A step sits in the lane of an input that ends there, else in the first free one.
function assignLanes(rows, wires) {
  const isBusy = [];
  const freeLane = () => (isBusy.includes(false) ? isBusy.indexOf(false) : isBusy.length);
  let count = 1;
  rows.forEach((row, at) => {
    const ended = row.inputs.map((input) => wires[input]).filter((w) => w.readers.at(-1) === at);
    for (const wire of ended) isBusy[wire.lane] = false;
    row.lane = ended.length ? ended.reduce((a, w) => Math.min(a, w.lane), Infinity) : freeLane();
    row.outputs.forEach((output, index) => {
      const wire = wires[output];
      wire.lane = index === 0 ? row.lane : freeLane();
      isBusy[wire.lane] = wire.readers.length > 0;
    });
    count = Math.max(count, isBusy.length, row.lane + 1);
  });
  return count;
}

const views = { plan: layOut(plan), original: layOut(plan.original) };
let view = views.plan;
let picked = -1;
let matches = [];

const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const laneWidth = () => Math.min(14, 240 / view.lanes);
const gutter = () => 2 * MARGIN + (view.lanes - 1) * laneWidth();
const rowsOnScreen = () => {
  const { scrollTop, clientHeight } = $("#steps");
  return [Math.floor(scrollTop / ROW), Math.ceil((scrollTop + clientHeight) / ROW)];
};

function penFor(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function drawWires(first, end) {
  const { scrollTop, clientHeight } = $("#steps");
  $("#wires").style.width = `${gutter()}px`;
  const pen = penFor($("#wires"), gutter(), clientHeight);
  const x = (lane) => MARGIN + lane * laneWidth();
  const y = (at) => (at + 0.5) * ROW - scrollTop;
  const trace = (wire) => {
    const lane = x(wire.lane);
    pen.moveTo(x(view.rows[wire.writer].lane), y(wire.writer));
    pen.quadraticCurveTo(lane, y(wire.writer), lane, y(wire.writer + 0.4));
    pen.lineTo(lane, y(wire.readers.at(-1) - 0.6));
    for (const reader of wire.readers.filter((at) => at >= first && at <= end)) {
      pen.moveTo(lane, y(reader - 0.6));
      pen.quadraticCurveTo(lane, y(reader), x(view.rows[reader].lane), y(reader));
    }
  };
  const stroke = (wires, name, width) => {
    pen.beginPath();
    wires.filter((wire) => wire.writer <= end && wire.readers.at(-1) >= first).forEach(trace);
    Object.assign(pen, { strokeStyle: color(name), lineWidth: width }).stroke();
  };
  stroke(view.wires, "wire", 1.25);
  const { inputs = [], outputs = [] } = view.rows[picked] ?? {};
  stroke([...inputs, ...outputs].map((tensor) => view.wires[tensor]), "picked", 2);
  view.rows.slice(first, end).forEach((row, index) => {
    pen.beginPath();
    pen.arc(x(row.lane), y(first + index), 3.5, 0, 2 * Math.PI);
    pen.strokeStyle = color(first + index === picked ? "picked" : "ink");
    pen.fillStyle = row.isPort ? color("paper") : pen.strokeStyle;
    pen.lineWidth = 1.25;
    pen.fill();
    pen.stroke();
  });
}

function bar(text, share, tint) {
  const cell = element("span", "bar", text);
  cell.style.cssText = `--share: ${100 * share || 0}%; --tint: var(--${tint})`;
  return cell;
}

function rowElement(row, at) {
  const made = element("div", "row",
    element("span", "", row.op),
    element("span", "", row.name),
    element("span", "faint", row.result),
    element("span", row.kernel === "reference" ? "slow" : "faint", row.kernel));
  if (!row.isPort) {
    const cost = view.cost(row);
    made.append(bar(cost ? view.showCost(cost) : "", cost / view.tallCost, "time"),
                bar(bytes(row.live_bytes), row.live_bytes / view.mostLive, "memory"));
  }
  made.classList.toggle("port", Boolean(row.isPort));
  made.classList.toggle("picked", at === picked);
  made.classList.toggle("match", matches.includes(at));
  made.title = row.name;
  made.onclick = () => pick(at);
  return made;
}

// Where steps share a column of pixels, the largest shows.
function drawChart(figure, valueOf, most, first, end) {
  const canvas = figure.querySelector("canvas");
  const { clientWidth: width, clientHeight: height } = canvas;
  const pen = penFor(canvas, width, height);
  const each = width / view.steps.length;
  const fill = (style, keeps, heightOf) => {
    pen.fillStyle = style;
    view.steps.forEach((step, index) => {
      if (!keeps(step)) return;
      const left = Math.floor(index * each);
      const wide = Math.max(1, Math.floor((index + 1) * each) - left - (each > 5));
      pen.fillRect(left, height, wide, -Math.max(1, heightOf(step)));
    });
  };
  const heightOf = (step) => (height * valueOf(step)) / (most || 1);
  fill(color("rule"), (step) => step.at >= first && step.at < end, () => height);
  fill(color(figure.id), () => true, heightOf);
  fill(color("picked"), (step) => step.at === picked, heightOf);
}

function draw() {
  const [first, end] = rowsOnScreen();
  $("#rows").replaceChildren(...view.rows.slice(first, end).map((r, i) => rowElement(r, first + i)));
  $("#rows").style.marginTop = `${first * ROW - $("#steps").scrollTop}px`;
  drawWires(first, end);
  drawChart($("#time"), view.cost, view.tallCost, first, end);
  drawChart($("#memory"), (step) => step.live_bytes, view.mostLive, first, end);
}

// A row with `leadsTo` is a link to that row of the graph.
function table(headings, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const made = element("table", "", ...(headings ? [line("th", headings)] : []));
  for (const { cells, leadsTo } of rows) {
    const row = made.appendChild(line("td", cells));
    if (leadsTo === undefined) continue;
    row.className = "link";
    row.onclick = () => pick(leadsTo);
  }
  return made;
}
const plainTable = (headings, rows) => table(headings, rows.map((cells) => ({ cells })));
const heading = (text) => element("h2", "", text);

// Its lines are made when it is first opened.
function foldedList(title, lines) {
  const made = element("details", "", element("summary", "", `${title} (${lines.length})`));
  const fill = () => lines.forEach((line) => made.append(element("p", "", line)));
  made.addEventListener("toggle", fill, { once: true });
  return made;
}

function describe(row) {
  const link = (at, wire) => ({
    cells: [`${view.rows[at].op} ${view.rows[at].name}`, wire.type], leadsTo: at,
  });
  const wiresOf = (tensors) => [...new Set(tensors)].map((tensor) => view.wires[tensor]);
  const sources = wiresOf(row.inputs).map((wire) => link(wire.writer, wire));
  const results = wiresOf(row.outputs);
  const readers = results.flatMap((wire) => [...new Set(wire.readers)].map((at) => link(at, wire)));
  const figures = row.isPort ? [] : [
    ["work", flops(row.flops)], ["read", bytes(row.bytes_read)],
    ["written", bytes(row.bytes_written)], ["live", bytes(row.live_bytes)],
  ];
  if (row.milliseconds > 0) {
    const perSecond = (amount) => (1000 * amount) / row.milliseconds;
    figures.unshift(["time", time(row.milliseconds)],
      ["speed", `${flops(perSecond(row.flops))}/s, ${bytes(perSecond(row.bytes_read + row.bytes_written))}/s`]);
  }
  if (row.kernel) figures.unshift(["kernel", row.kernel]);
  const place = ` at "${row.name}"`;
  const atNode = (all) => all.filter((line) => line.includes(place)).map((l) => l.replace(place, ""));
  const section = (title, items, show) => (items.length ? [heading(title), show(items)] : []);
  const lines = (items) => plainTable(null, items.map((item) => [item]));
  return [
    heading(`${row.op} ${row.name}`), plainTable(null, [["result", row.result], ...figures]),
    ...section("Tensors", row.isPort ? [] : results.flatMap((wire) => wire.names), lines),
    ...section("Reads", sources, (links) => table(null, links)),
    ...section("Read by", readers, (links) => table(null, links)),
    ...section("Rewrites here", atNode(plan.patches), lines),
    ...section("Declined here", atNode(plan.declined), lines),
  ];
}

function summarize() {
  const both = (title, show) => [title, show(plan.original), show(plan)];
  const count = (graph, op) => graph.operator_counts[op] ?? 0;
  const ops = Object.keys({ ...plan.original.operator_counts, ...plan.operator_counts });
  ops.sort((a, b) => count(plan, b) - count(plan, a) ||
                     count(plan.original, b) - count(plan.original, a));
  const costly = [...view.steps].sort((a, b) => view.cost(b) - view.cost(a)).slice(0, 8);
  return [
    heading("Totals"),
    plainTable(["", "as written", "optimized"], [
      both("steps", (graph) => graph.steps.length),
      both("work", (graph) => flops(graph.flops)),
      both("read", (graph) => bytes(graph.bytes_read)),
      both("written", (graph) => bytes(graph.bytes_written)),
      both("peak", (graph) => bytes(graph.peak_activation_bytes)),
    ]),
    heading(view.isTimed ? "Slowest steps" : "Steps with the most work"),
    table(null, costly.map((step) => ({
      cells: [`${step.op} ${step.name}`, view.showCost(view.cost(step))], leadsTo: step.at,
    }))),
    heading("Operators"),
    plainTable(["", "as written", "optimized"], ops.map((op) => both(op, (g) => count(g, op) || "-"))),
    foldedList("Rewrites made", plan.patches),
    foldedList("Rewrites declined", plan.declined),
    foldedList("The plan serves other inputs while", plan.guards),
  ];
}

function pick(at) {
  picked = at;
  $("#selection").replaceChildren(...(at < 0 ? [] : describe(view.rows[at])));
  $("aside").scrollTop = 0;
  const [first, end] = rowsOnScreen();
  if (at >= 0 && (at <= first || at >= end - 1)) {
    $("#steps").scrollTop = (at + 0.5) * ROW - $("#steps").clientHeight / 2;
  }
  const place = matches.includes(at) ? `${matches.indexOf(at) + 1} of ` : "";
  $("#found").textContent = $("#search").value && `${place}${matches.length} found`;
  draw();
}

function findMatches() {
  const sought = $("#search").value.toLowerCase();
  matches = view.rows.flatMap((row, at) => (sought && row.text.includes(sought) ? [at] : []));
}

// The step that was picked stays so, if the other graph has one of its name.
function show(name) {
  const node = view.rows[picked]?.name;
  view = views[name];
  for (const key in views) $(`#show-${key}`).setAttribute("aria-pressed", key === name);
  $("main").style.setProperty("--gutter", `${gutter()}px`);
  $("#extent").style.height = `${view.rows.length * ROW}px`;
  $("#headings").children[4].textContent = view.isTimed ? "time" : "work";
  $("#time figcaption").textContent = `${view.isTimed ? "Time" : "Work"} of each step: ` +
    `${view.showCost(sum(view.steps.map(view.cost)))} in all, ${view.showCost(view.mostCost)} at most` +
    (view.tallCost < view.mostCost ? `; bars end at ${view.showCost(view.tallCost)}` : "");
  $("#memory figcaption").textContent = `Memory over the schedule: ${bytes(view.mostLive)} live at most`;
  $("#summary").replaceChildren(...summarize());
  findMatches();
  pick(view.rows.findLastIndex((row) => row.name === node));
}

document.title = $("h1").textContent = plan.model || "infer";
$("#device").textContent = plan.device;
for (const name in views) $(`#show-${name}`).onclick = () => show(name);
for (const canvas of document.querySelectorAll("figure canvas")) {
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    const step = view.steps[Math.floor((event.offsetX / canvas.clientWidth) * view.steps.length)];
    if (event.buttons && step) pick(step.at);
  };
}
$("#search").oninput = () => {
  findMatches();
  pick(matches[0] ?? -1);
};
$("#search").onkeydown = (event) => {
  if (event.key !== "Enter" || matches.length === 0) return;
  pick(event.shiftKey ? (matches.findLast((at) => at < picked) ?? matches.at(-1))
                      : (matches.find((at) => at > picked) ?? matches[0]));
};
$("#steps").onkeydown = (event) => {
  const next = picked + { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!view.rows[next]) return;
  event.preventDefault();
  pick(next);
};
$("#steps").onscroll = window.onresize = draw;
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
show("plan");
