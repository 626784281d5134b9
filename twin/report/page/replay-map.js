// The replay's map, and its close-up of the chosen UE.

const UE_HEIGHT_M = 1.5, CLOSE_UP_M = 48, LEAST_SPAN_M = data.coverage ? 120 : 60;
// Both masts stay in view for this long before and after a handover.
const AROUND_HANDOVER_S = 0.3;
const SECTOR_PX = 14, MARGIN_PX = 36, STREET_PX = 3;

const masts = data.cells.map((cell) => [cell.x_m, cell.y_m]);
const boxOf = (points) => [0, 1].map((axis) => extent(points.map((own) => own[axis])));
const everyPoint = (name) => Array.from({ length: (arrays[name]?.length ?? 0) / 2 }, (_, row) => point(name, row));
const streets = everyPoint("street_xy_m"), roads = everyPoint("road_xy_m");
const wholeBox = boxOf([...everyPoint("xy_m"), ...masts, ...streets]);
const mastGap = Math.min(...masts.flatMap(([x, y]) => masts.map(([east, north]) => Math.hypot(x - east, y - north) || Infinity)));

// From the middle of the map, since paths have single precision.
const origin = wholeBox.map(([low, high]) => (low + high) / 2), buildings = new Path2D();
everyPoint("corner_xy_m").forEach(([x, y], corner) => {
  buildings[arrays.corner_starts[corner] ? "moveTo" : "lineTo"](x - origin[0], y - origin[1]);
});

// The cell as a UE at this place sees it: in a wrapped layout, the nearest image.
function nearestImage(index, [x, y]) {
  const cell = data.cells[index];
  const images = data.images_m.map(([east, north]) => ({ ...cell, index, x_m: cell.x_m + east, y_m: cell.y_m + north }));
  const distances = images.map((image) => Math.hypot(x - image.x_m, y - image.y_m));
  return images[distances.indexOf(Math.min(...distances))];
}

// The ground that a beam covers at the UE's distance. Its edges are given as u = sin(zenith) sin(azimuth).
function beamEdges(cell, beam, [x, y]) {
  const bearing = radians(cell.bearing_deg), reach = Math.hypot(x - cell.x_m, y - cell.y_m);
  const sinZenith = Math.max(reach / Math.hypot(reach, cell.height_m - UE_HEIGHT_M), 1e-6);
  // An array cannot tell front from back, so the lobe on the UE's side is drawn.
  const behind = (x - cell.x_m) * Math.cos(bearing) + (y - cell.y_m) * Math.sin(bearing) < 0;
  const angles = data.edges_u[beam].map((edge) => {
    const azimuth = Math.asin(clamp(edge / sinZenith, -1, 1));
    return bearing + (behind ? Math.PI - azimuth : azimuth);
  });
  return { reach, angles: extent(angles) };
}

// The chosen UE's cells under the shown policies: those that serve it, and both of a change at about this time.
function cellsOf(sample) {
  const around = AROUND_HANDOVER_S / data.slot_s;
  const changes = shownPolicies().flatMap(eventsOf).filter((event) => event.slot - around <= now() && now() < event.end + around);
  return {
    serving: shownPolicies().map((policy) => nearestImage(at("cell", sample, policy), place(sample))),
    changing: changes.flatMap((event) => event.cells).map((cell) => nearestImage(cell, place(sample))),
  };
}

// Axes in metres around `centre`, at `scale` pixels a metre.
function mapAxes(pen, box, centre, scale) {
  const ranges = centre.map((middle, axis) => [-1, 1].map((side) => middle + side * (box[axis + 2] - box[axis]) / scale / 2));
  return Object.assign(new Plot(pen, box, ...ranges), { scale });
}

function drawMap() {
  const { pen, width, height } = cleared(element("map"));
  const digits = Math.max(4, ...wholeBox.flat().map((end) => end.toFixed(0).length));
  const box = [24 + 7 * digits, 1, width - 1, height - 40];
  const fitted = (bounds, least) => ({
    centre: bounds.map(([low, high]) => (low + high) / 2),
    scale: Math.min(...bounds.map(([low, high], axis) => (box[axis + 2] - box[axis] - 2 * MARGIN_PX) / Math.max(high - low, least))),
  });
  const sample = sampleOf(chosenUe(), nearestSlot()), cells = cellsOf(sample), zoom = element("zoom").value;
  const linked = [place(sample), ...[...cells.serving, ...cells.changing].map((cell) => [cell.x_m, cell.y_m])];
  let view = fitted(wholeBox, 10);
  if (zoom === "link" || (zoom > 1 && cells.changing.length)) view = fitted(boxOf(linked), LEAST_SPAN_M);
  else if (zoom > 1) view = { centre: place(sample), scale: zoom * view.scale };
  else if (data.images_m.length > 1) view = fitted(boxOf([...masts, ...linked, ...roads]), 10);
  const plot = mapAxes(pen, box, view.centre, view.scale);
  drawScene(plot, sample, cells, false);
  plot.frame("East (m)", "North (m)");
  return plot;
}

function drawCloseUp() {
  const { pen, width, height } = cleared(element("close-up"));
  const sample = sampleOf(chosenUe(), nearestSlot()), box = [1, 1, width - 1, height - 40];
  const culprits = moversNow(sample).filter(({ index }) => blockers().includes(index));
  // Wide enough for a blocker that stands further off.
  const scales = culprits.flatMap(({ xy }) => xy.map((own, axis) => 0.4 * (box[axis + 2] - box[axis]) / Math.abs(own - place(sample)[axis])));
  const plot = mapAxes(pen, box, place(sample), Math.min((box[2] - box[0]) / CLOSE_UP_M, ...scales));
  drawScene(plot, sample, cellsOf(sample), true);
  plot.border();
  pen.fillStyle = INK;
  pen.fillRect(box[0], box[3] + 13, 10 * plot.scale, 2);
  plot.text("10 m", box[0] + 10 * plot.scale + 6, box[3] + 14, "left", "middle");
  plot.text("Close-up", box[2], box[3] + 14, "right", "middle");
  return plot;
}

// The movers that take the chosen UE's signal now, under the shown policies.
function blockers() {
  const sample = sampleOf(chosenUe(), now());
  return sample === null ? [] : shownPolicies().map((policy) => at("blocker", sample, policy));
}

function drawScene(plot, followed, { serving, changing }, isClose) {
  const present = data.ues.map((ue) => sampleOf(ue, now())).filter((sample) => sample !== null);
  const others = present.filter((sample) => sample !== followed), [first, second] = shownPolicies();
  plot.inside(() => {
    drawGround(plot, isClose);
    if (!isClose) for (const sample of others) drawBeam(plot, sample, first, 0.1);
    if (present.includes(followed)) {
      drawBeam(plot, followed, first, isClose ? 0.16 : 0.45);
      if (second !== undefined) drawBeam(plot, followed, second, 0);
      for (const cell of [...changing, ...serving]) {
        plot.line([place(followed), [cell.x_m, cell.y_m]], INK, 0.8, serving.includes(cell) ? [] : [2, 3]);
      }
    }
    const movers = moversNow(followed), culprits = movers.filter(({ index }) => blockers().includes(index));
    for (const mover of movers) drawMover(plot, mover, culprits.includes(mover));
    drawCells(plot, [...serving, ...changing], serving);
    for (const sample of present) drawUe(plot, sample, at("down", sample, first), sample === followed);
    for (const { index, xy, size, heading } of isClose ? culprits : []) {
      // On the side away from the UE.
      const side = xy[1] < place(followed)[1] ? 1 : -1;
      const across = (size[0] * Math.abs(Math.sin(heading)) + size[1] * Math.abs(Math.cos(heading))) / 2;
      plot.label(data.movers.names[index], plot.x(xy[0]), plot.y(xy[1]) + side * (across * plot.scale + 12), ALARM);
    }
  });
}

function drawGround(plot, isClose) {
  const { pen, scale } = plot;
  const dots = (points, side, colour) => points.forEach(([x, y], row) => {
    pen.fillStyle = colour(row);
    pen.fillRect(plot.x(x) - side / 2, plot.y(y) - side / 2, side, side);
  });
  if (!data.coverage) return isClose || dots(roads, Math.max(4, 1.5 * scale), () => "#e9ebee");
  const { colours, no_path, range_dbm: [low, high] } = data.coverage;
  if (element("coverage").checked && !isClose) {
    dots(streets, STREET_PX, (row) => {
      const rsrp = arrays.street_rsrp_dbm[row];
      return rsrp === -Infinity ? no_path : colours[Math.round((colours.length - 1) * clamp((rsrp - low) / (high - low), 0, 1))];
    });
  }
  pen.save();
  pen.transform(scale, 0, 0, -scale, plot.x(origin[0]), plot.y(origin[1]));
  Object.assign(pen, { fillStyle: data.coverage.building, strokeStyle: data.coverage.wall, lineWidth: 0.6 / scale });
  pen.fill(buildings, "evenodd");
  pen.stroke(buildings);
  pen.restore();
}

function wedge(plot, cell, radius, [from, to]) {
  const { pen } = plot, x = plot.x(cell.x_m), y = plot.y(cell.y_m);
  pen.beginPath();
  pen.moveTo(x, y);
  pen.arc(x, y, radius, -to, -from);
  pen.closePath();
}

// Without an `opacity`, as a dashed outline.
function drawBeam(plot, sample, policy, opacity) {
  if (!isServed(sample, policy)) return;
  const { pen } = plot, { colour } = data.policies[policy], cell = nearestImage(at("cell", sample, policy), place(sample));
  const { reach, angles } = beamEdges(cell, at("beam", sample, policy), place(sample));
  pen.save();
  wedge(plot, cell, reach * plot.scale + 6, angles);
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: opacity ? 0.5 : 1.3, globalAlpha: opacity || 1 });
  if (opacity) pen.fill();
  else pen.setLineDash([5, 3]);
  pen.stroke();
  pen.restore();
}

function drawMover(plot, { xy: [x, y], heading, size }, blocks) {
  // A person is smaller than a pixel.
  const { pen } = plot, [length, width] = size.map((side) => Math.max(side * plot.scale, blocks ? 5 : clamp(plot.scale, 1.5, 3.5)));
  pen.save();
  pen.translate(plot.x(x), plot.y(y));
  pen.rotate(-heading);
  pen.fillStyle = blocks ? ALARM : "#8a93a3";
  pen.fillRect(-length / 2, -width / 2, length, width);
  pen.restore();
}

// Where the masts crowd each other, only the `linked` cells get their numbers.
function drawCells(plot, linked, serving) {
  const { pen } = plot, roomy = mastGap * plot.scale > 4 * SECTOR_PX;
  const all = data.cells.map((cell, index) => ({ ...cell, index })), radius = roomy ? SECTOR_PX : SECTOR_PX / 2;
  for (const cell of [...all, ...linked]) {
    wedge(plot, cell, radius, [-30, 30].map((side) => radians(cell.bearing_deg + side)));
    Object.assign(pen, { fillStyle: serving.includes(cell) ? INK : "#fff", strokeStyle: INK, lineWidth: 1 });
    if (!linked.includes(cell) || serving.includes(cell) || !serving.some(({ index }) => index === cell.index)) pen.fill();
    pen.stroke();
  }
  for (const cell of roomy ? [...all, ...linked] : linked) {
    const bearing = radians(cell.bearing_deg), away = radius + 9;
    const x = plot.x(cell.x_m) + away * Math.cos(bearing), y = plot.y(cell.y_m) - away * Math.sin(bearing);
    if (plot.holds(x, y)) plot.label(cell.index, x, y, INK);
  }
}

function drawUe(plot, sample, down, chosen) {
  const { pen } = plot, x = plot.x(place(sample)[0]), y = plot.y(place(sample)[1]);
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
