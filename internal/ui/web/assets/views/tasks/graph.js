// Draws tasks in columns, by how many others must complete before them.

import { h } from "../../dom.js";
import { words } from "../../format.js";
import { panel, taskTone } from "../../parts.js";
import { roving, stop } from "../../roving.js";
import { isDropped, taskAddress } from "./task.js";

/** The size of a task's box and of the gaps after it, in pixels. */
const box = { width: 190, height: 50, right: 40, below: 10 };

/** @typedef {{column: number, row: number}} Cell */

/**
 * Leaves out the tasks that neither wait nor are waited for, and returns nothing if that is all of them.
 * @param {Task[]} listed newest first
 * @param {Map<string, Task>} tasks has those, and what they wait for
 * @param {string | null} chosen
 */
export function graph(listed, tasks, chosen) {
  /** @param {Task} t */
  const parentsOf = (t) => t.depends_on.flatMap((id) => tasks.get(id) ?? []);
  const cells = arrange(listed.filter((t) => parentsOf(t).length > 0).toReversed(), parentsOf);
  if (cells.size === 0) return undefined;

  const all = [...cells.values()];
  const width = Math.max(...all.map((cell) => corner(cell).x)) + box.width;
  const height = Math.max(...all.map((cell) => corner(cell).y)) + box.height;
  const edges = [...cells].flatMap(([t, cell]) => {
    return parentsOf(t).map((parent) => edge(parent, cells.get(parent) ?? cell, cell));
  });
  const byColumn = [...cells].toSorted(([, a], [, b]) => a.column - b.column || a.row - b.row);
  const nodes = byColumn.map(([t, cell]) => node(t, cell, parentsOf(t), t.id === chosen));
  return panel("Dependencies", "A task starts once those to its left have completed",
    h("div.graph", roving,
      h("div", { style: `width: ${width}px; height: ${height}px` },
        h("svg", { width, height, "aria-hidden": "true" }, edges),
        nodes)));
}

/**
 * Gives each task a cell to the right of its parents, and level with the first of them if that row is free.
 * The server refuses cycles, so this ends.
 * @param {Task[]} waiting
 * @param {(t: Task) => Task[]} parentsOf
 */
function arrange(waiting, parentsOf) {
  /** @type {Map<Task, Cell>} */
  const cells = new Map();
  /** @type {number[]} */
  const firstFreeRows = [];
  /** @param {Task} t @returns {Cell} */
  const place = (t) => {
    const known = cells.get(t);
    if (known) return known;
    const parents = parentsOf(t).map(place);
    const column = Math.max(-1, ...parents.map((cell) => cell.column)) + 1;
    // A new root starts below all that is drawn, so that unrelated tasks' lines do not cross.
    const wanted = column === 0 ? Math.max(0, ...firstFreeRows) : Math.min(...parents.map((cell) => cell.row));
    const row = Math.max(firstFreeRows[column] ?? 0, wanted);
    firstFreeRows[column] = row + 1;
    cells.set(t, { column, row });
    return { column, row };
  };
  waiting.forEach(place);
  return cells;
}

/** @param {Cell} cell */
function corner({ column, row }) {
  return { x: column * (box.width + box.right), y: row * (box.height + box.below) };
}

/** @param {Task} t @param {Cell} cell @param {Task[]} parents @param {boolean} isChosen */
function node(t, cell, parents, isChosen) {
  const { x, y } = corner(cell);
  const state = [words(t.status), t.assigned_agent].filter(Boolean).join(" · ");
  const attributes = {
    ...stop(cell.column === 0 && cell.row === 0),
    key: t.id,
    href: taskAddress(t.id),
    title: t.title,
    "aria-current": isChosen && "true",
    "aria-description": parents.length > 0 && `after ${parents.map((parent) => parent.title).join(", ")}`,
    style: `left: ${x}px; top: ${y}px; width: ${box.width}px; height: ${box.height}px`,
  };
  return h("a.node", attributes, h("bdi.line", null, t.title), h(`small.line.state.${taskTone(t)}`, null, state));
}

/**
 * A line that passes other columns runs in the gap below its row.
 * @param {Task} parent @param {Cell} from @param {Cell} to
 */
function edge(parent, from, to) {
  const start = { x: corner(from).x + box.width, y: corner(from).y + box.height / 2 };
  const end = { x: corner(to).x, y: corner(to).y + box.height / 2 };
  const lane = start.y + (box.height + box.below) / 2;
  const course = to.column === from.column + 1
    ? bend(start, end.y)
    : `${bend(start, lane)}H${end.x - box.right}${bend({ x: end.x - box.right, y: lane }, end.y)}`;
  return h(`path.${edgeKind(parent)}`, { d: `M${start.x} ${start.y}${course}` });
}

/** Curves across the gap between two columns. @param {{x: number, y: number}} from @param {number} toY */
function bend({ x, y }, toY) {
  const middle = x + box.right / 2;
  return `C${middle} ${y} ${middle} ${toY} ${x + box.right} ${toY}`;
}

/** @param {Task} parent */
function edgeKind(parent) {
  if (parent.status === "completed") return "met";
  return isDropped(parent) ? "broken" : "unmet";
}
