// The replay. A sample is one UE in one slot; arrays are [sample] or [sample, policy], flattened.

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("replay-data").textContent);
const KINDS = { i1: Int8Array, u1: Uint8Array, i2: Int16Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };
const arrays = Object.fromEntries(Object.entries(data.arrays).map(([name, [kind, text]]) =>
  [name, new KINDS[kind](Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer)]));

const RANGE_DB = 30, UE_HEIGHT_M = 1.5, WINDOW_SLOTS = 500;
const STATES = {
  access: "Initial access", connected: "Connected", handover: "Handover",
  beam_recovery: "Beam recovery", reestablishing: "Re-establishing",
};

const slider = element("time");
const now = () => slider.valueAsNumber;
const chosenUe = () => data.ues[element("ue").selectedIndex];
const policyColour = () => data.policies[element("policy").selectedIndex].colour;
const at = (name, sample) => arrays[name][sample * data.policies.length + element("policy").selectedIndex];
const place = (sample) => [arrays.xy_m[2 * sample], arrays.xy_m[2 * sample + 1]];
const sampleOf = (ue, slot) => (slot >= ue.first && slot < ue.first + ue.slots ? ue.start + slot - ue.first : null);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const degrees = (angle) => `${minus(Number(angle.toFixed(1)))}\u00b0`;
const nearestSlot = () => clamp(now(), chosenUe().first, chosenUe().first + chosenUe().slots - 1);

const bounds = ["x_m", "y_m"].map((key, axis) => extent([
  ...extent(arrays.xy_m.filter((_, index) => index % 2 === axis)), ...data.cells.map((cell) => cell[key]),
]));
let mapPlot, heatPlot;

// The cell as a UE at this place sees it: in a wrapped layout, the nearest image.
function nearestImage(cell, [x, y]) {
  const images = data.images_m.map(([east, north]) => ({ ...cell, x_m: cell.x_m + east, y_m: cell.y_m + north }));
  const distances = images.map((image) => Math.hypot(x - image.x_m, y - image.y_m));
  return images[distances.indexOf(Math.min(...distances))];
}

// The ground that a beam covers at the UE's distance. Its edges are given as u = sin(zenith) sin(azimuth).
function beamEdges(cell, beam, [x, y]) {
  const bearing = cell.bearing_deg * Math.PI / 180, reach = Math.hypot(x - cell.x_m, y - cell.y_m);
  const sinZenith = Math.max(reach / Math.hypot(reach, cell.height_m - UE_HEIGHT_M), 1e-6);
  // An array cannot tell front from back, so the lobe on the UE's side is drawn.
  const behind = (x - cell.x_m) * Math.cos(bearing) + (y - cell.y_m) * Math.sin(bearing) < 0;
  const angles = data.edges_u[beam].map((edge) => {
    const azimuth = Math.asin(clamp(edge / sinZenith, -1, 1));
    return bearing + (behind ? Math.PI - azimuth : azimuth);
  });
  return { reach, angles: extent(angles) };
}

function wedge(pen, cell, radius, [from, to]) {
  const x = mapPlot.x(cell.x_m), y = mapPlot.y(cell.y_m);
  pen.beginPath();
  pen.moveTo(x, y);
  pen.arc(x, y, radius, -to, -from);
  pen.closePath();
}

function drawMap() {
  const { pen, width, height } = cleared(element("map"));
  const digits = Math.max(4, ...bounds.flat().map((end) => end.toFixed(0).length));
  const box = [28 + 8 * digits, 8, width - 4 * digits, height - 42], sizes = [box[2] - box[0], box[3] - box[1]];
  const zoom = Number(element("zoom").value), followed = sampleOf(chosenUe(), nearestSlot());
  const scale = zoom * Math.min(...bounds.map(([low, high], axis) => (sizes[axis] - 44) / Math.max(high - low, 10)));
  const centre = zoom > 1 ? place(followed) : bounds.map(([low, high]) => (low + high) / 2);
  const ranges = centre.map((middle, axis) => [-1, 1].map((side) => middle + side * sizes[axis] / scale / 2));
  mapPlot = new Plot(pen, box, ...ranges);
  const present = data.ues.map((ue) => [ue, sampleOf(ue, now())]).filter(([, sample]) => sample !== null);
  present.sort(([a], [b]) => (a === chosenUe()) - (b === chosenUe()));
  mapPlot.inside(() => {
    pen.fillStyle = "#e4e6ea";
    const dot = Math.max(4, 1.5 * scale);
    for (const [x, y] of data.roads_m) pen.fillRect(mapPlot.x(x) - dot / 2, mapPlot.y(y) - dot / 2, dot, dot);
    for (const [ue, sample] of present) {
      if (!["access", "connected"].includes(data.states[at("state", sample)])) continue;
      const cell = nearestImage(data.cells[at("cell", sample)], place(sample));
      const { reach, angles } = beamEdges(cell, at("beam", sample), place(sample));
      wedge(pen, cell, reach * scale + 6, angles);
      Object.assign(pen, { fillStyle: policyColour(), strokeStyle: policyColour(), lineWidth: 0.5 });
      pen.globalAlpha = ue === chosenUe() ? 0.6 : 0.13;
      pen.fill();
      pen.stroke();
    }
    Object.assign(pen, { globalAlpha: 1, fillStyle: "#fff", strokeStyle: INK, lineWidth: 1 });
    for (const cell of data.cells) {
      wedge(pen, cell, 15, [-30, 30].map((side) => (cell.bearing_deg + side) * Math.PI / 180));
      pen.fill();
      pen.stroke();
    }
    for (const [ue, sample] of present) drawUe(pen, sample, ue === chosenUe());
  });
  mapPlot.frame("East (m)", "North (m)");
}

function drawUe(pen, sample, chosen) {
  const x = mapPlot.x(place(sample)[0]), y = mapPlot.y(place(sample)[1]), down = at("down", sample);
  Object.assign(pen, { fillStyle: INK, strokeStyle: INK, lineWidth: 1.6 });
  pen.beginPath();
  if (down) {
    for (const side of [-4, 4]) {
      pen.moveTo(x - 4, y + side);
      pen.lineTo(x + 4, y - side);
    }
    pen.stroke();
  } else {
    pen.arc(x, y, 3, 0, 2 * Math.PI);
    pen.fill();
  }
  if (!chosen) return;
  pen.beginPath();
  pen.arc(x, y, 8.5, 0, 2 * Math.PI);
  pen.stroke();
}

// Paints `columns` x `rows` pixels over the plot; `belowBest` gives each one's dB below the best beam.
function paint(plot, columns, rows, belowBest) {
  const image = new ImageData(columns, rows), last = data.colours.length - 1;
  for (let column = 0; column < columns; column++) {
    for (let row = 0; row < rows; row++) {
      const colour = data.colours[Math.round(last * clamp(1 - belowBest(column, row) / RANGE_DB, 0, 1))];
      image.data.set(colour, 4 * ((rows - 1 - row) * columns + column));
    }
  }
  const tile = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  tile.getContext("2d").putImageData(image, 0, 0);
  plot.pen.imageSmoothingEnabled = false;
  plot.pen.drawImage(tile, plot.left, plot.top, plot.right - plot.left, plot.bottom - plot.top);
}

function drawHeat() {
  const { pen, width, height } = cleared(element("heat"));
  const ue = chosenUe(), slots = Math.min(ue.slots, WINDOW_SLOTS);
  // A long track scrolls, so that each slot keeps about a pixel.
  const first = clamp(now() - Math.floor(slots / 2), ue.first, ue.first + ue.slots - slots);
  const samples = Array.from({ length: slots }, (_, step) => sampleOf(ue, first + step));
  const time = (step) => (first + step) * data.slot_s, times = [time(0), time(slots)];
  const steps = (value) => samples.flatMap((sample, step) => [[time(step), value(sample)], [time(step + 1), value(sample)]]);
  const left = 50, right = width - 14, split = height - 150;

  const key = new Plot(pen, [right - 150, 8, right, 18], [-RANGE_DB, 0], [0, 1]);
  paint(key, 150, 1, (column) => RANGE_DB * (1 - column / 149));
  for (const db of ticks(key.xRange, 3)) key.text(minus(db), key.x(db), 22, "center", "top");
  key.text("Power over the best beam (dB)", key.left - 10, 13, "right", "middle");

  heatPlot = new Plot(pen, [left, 42, right, split], times, [-0.5, data.beams - 0.5]);
  paint(heatPlot, slots, data.beams, (step, beam) =>
    arrays.below_best[at("spectrum", samples[step]) * data.beams + beam] / data.steps_per_db);
  // Without the jumps between beams, which would hide the powers just where they are of interest.
  const served = steps((sample) => (at("beam", sample) < 0 ? NaN : at("beam", sample)))
    .flatMap((point, index, all) => (index && point[1] !== all[index - 1][1] ? [[0, NaN], point] : [point]));
  heatPlot.line(served, "#000", 3.4);
  heatPlot.line(served, "#fff", 1.8);
  data.zeniths_deg?.forEach((zenith, row) => {
    const [low, high] = [row, row + 1].map((edge) => edge * data.azimuths_deg.length - 0.5);
    if (row) heatPlot.line(times.map((end) => [end, low]), "#fff", 1, [2, 2]);
    if (heatPlot.y(low) - heatPlot.y(high) < 20) return;
    const label = `Zenith ${degrees(zenith)}`;
    pen.fillStyle = "#ffffffc0";
    pen.fillRect(left + 3, heatPlot.y(high) + 3, pen.measureText(label).width + 6, 16);
    heatPlot.text(label, left + 6, heatPlot.y(high) + 11, "left", "middle");
  });
  heatPlot.frame(null, "Beam (index)", 1);

  const [low, high] = extent([data.required_snr_db, ...samples.map((sample) => at("sinr_db", sample))]);
  const sinr = new Plot(pen, [left, split + 12, right, height - 42], times, [Math.max(low, data.required_snr_db - 40) - 3, high + 3]);
  sinr.inside(() => {
    pen.fillStyle = "#dcdcdc";
    samples.forEach((sample, step) => {
      const from = Math.floor(sinr.x(time(step))), to = Math.ceil(sinr.x(time(step + 1)));
      if (at("down", sample)) pen.fillRect(from, sinr.top, to - from, sinr.bottom - sinr.top);
    });
    sinr.line(times.map((end) => [end, data.required_snr_db]), MUTED, 1, [4, 3]);
    sinr.line(steps((sample) => at("sinr_db", sample)), policyColour(), 1.2);
  });
  sinr.frame("Time (s)", "SINR (dB)");

  if (sampleOf(ue, now()) === null) return;
  for (const [plot, colour] of [[heatPlot, "#fff"], [sinr, INK]]) {
    plot.line(plot.yRange.map((end) => [time(now() - first + 0.5), end]), colour, 1.2);
  }
}

function direction(beam) {
  const azimuths = data.azimuths_deg.length;
  return [data.zeniths_deg[Math.floor(beam / azimuths)], data.azimuths_deg[beam % azimuths]].map(degrees).join(", ");
}

function drawReadout() {
  const sample = sampleOf(chosenUe(), now());
  const amount = (value, unit, digits) => (Number.isFinite(value) ? `${minus(value.toFixed(digits))} ${unit}` : "\u2013");
  const index = (name) => (at(name, sample) < 0 ? "\u2013" : at(name, sample));
  const state = sample === null ? null : data.states[at("state", sample)];
  const entries = sample === null ? { Link: "Not present" } : {
    Link: at("down", sample) && ["access", "connected"].includes(state) ? "SINR too low" : STATES[state],
    Cell: index("cell"),
    "Served beam": index("beam"),
    ...(data.zeniths_deg && { Direction: direction(at("beam", sample)) }),
    ...(arrays.ue_beam && { "UE beam": index("ue_beam") }),
    "Best beam": index("best_beam"),
    "Beam loss": amount(at("loss_db", sample), "dB", 1),
    SINR: amount(at("sinr_db", sample), "dB", 1),
    Path: ["NLOS", "LOS"][at("los", sample)] ?? "\u2013",
    Speed: amount(3.6 * arrays.speed_mps[sample], "km/h", 0),
  };
  element("readout").replaceChildren(...Object.entries(entries).map((texts) => {
    const entry = document.createElement("div");
    entry.append(...["dt", "dd"].map((tag, part) => Object.assign(document.createElement(tag), { textContent: texts[part] })));
    return entry;
  }));
}

// The slots in which the chosen UE's outages begin.
function outageStarts() {
  const ue = chosenUe(), starts = [];
  for (let step = 0; step < ue.slots; step++) {
    if (at("down", ue.start + step) && !(step && at("down", ue.start + step - 1))) starts.push(ue.first + step);
  }
  return starts;
}

function show(slot = now()) {
  slider.value = slot;
  element("clock").value = `${(now() * data.slot_s).toFixed(data.slot_s < 0.01 ? 3 : 2)} s`;
  element("next-outage").disabled = !outageStarts().length;
  drawMap();
  drawHeat();
  drawReadout();
}

let animation = null;

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  element("play").textContent = "Play";
}

function play() {
  if (now() >= Number(slider.max)) show(slider.min);
  let before = performance.now(), due = 0;
  const advance = () => {
    const after = performance.now();
    due += (after - before) / 1000 * element("speed").value / data.slot_s;
    before = after;
    if (due >= 1) show(now() + Math.floor(due));
    due %= 1;
    if (now() >= Number(slider.max)) pause();
    else animation = requestAnimationFrame(advance);
  };
  element("play").textContent = "Pause";
  advance();
}

[slider.min, slider.max] = extent(data.ues.flatMap((ue) => [ue.first, ue.first + ue.slots - 1]));
slider.oninput = element("policy").onchange = element("zoom").onchange = window.onresize = () => show();
element("ue").onchange = () => show(nearestSlot());
element("play").onclick = () => (animation === null ? play() : pause());
element("next-outage").onclick = () => {
  const starts = outageStarts();
  pause();
  show(starts.find((slot) => slot > now()) ?? starts[0]);
};
element("heat").onclick = (click) => show(Math.floor(heatPlot.xAt(click.offsetX) / data.slot_s));
element("map").onclick = (click) => {
  const distances = data.ues.map((ue) => {
    const sample = sampleOf(ue, now());
    if (sample === null) return Infinity;
    return Math.hypot(mapPlot.x(place(sample)[0]) - click.offsetX, mapPlot.y(place(sample)[1]) - click.offsetY);
  });
  const nearest = Math.min(...distances);
  if (nearest > 20) return;
  element("ue").selectedIndex = distances.indexOf(nearest);
  show();
};
show(chosenUe().first);
