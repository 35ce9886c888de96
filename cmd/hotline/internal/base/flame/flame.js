// @ts-check

/** @typedef {{t: string, c: string, s?: boolean}} Label */
/** @typedef {{unit: string, labels: Label[], boxes: number[], cut: number}} Graph */
/**
 * A box covers weight from start. Its descendants follow it, up to index end.
 * @typedef {{label: number, depth: number, weight: number, start: number, end: number, parent: number}} Box
 */

const ROW_HEIGHT = 22;
const MAX_DRAWN = 3000;
const MIN_WIDTH = 1 / 600;

/**
 * @param {number[]} flat a label, a depth and a weight for each box, parents first
 * @returns {Box[]}
 */
function layOut(flat) {
  /** @type {Box[]} */
  const boxes = [];
  /** @type {number[]} */
  const open = [];
  /** @type {number[]} where the next box at each depth starts */
  const next = [0];
  for (let i = 0; i < flat.length / 3; i++) {
    const label = flat[3 * i], depth = flat[3 * i + 1], weight = flat[3 * i + 2];
    for (const closed of open.splice(depth)) boxes[closed].end = i;
    const start = next[depth];
    boxes.push({ label, depth, weight, start, end: flat.length / 3, parent: depth ? open[depth - 1] : -1 });
    next[depth] += weight;
    next[depth + 1] = start;
    open.push(i);
  }
  return boxes;
}

/**
 * Go's names are full of ( * . so a query matches as text as well as a pattern.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  const lower = query.toLowerCase();
  try {
    const pattern = new RegExp(query, "i");
    return (text) => text.toLowerCase().includes(lower) || pattern.test(text);
  } catch {
    return (text) => text.toLowerCase().includes(lower);
  }
}

class Flame {
  /** @param {HTMLElement} root */
  constructor(root) {
    /** @param {string} selector */
    const part = (selector) => /** @type {HTMLElement} */ (root.querySelector(selector));
    this.root = root;
    /** @type {Graph} */
    this.graph = JSON.parse(part("script").textContent ?? "");
    this.boxes = layOut(this.graph.boxes);
    this.canvas = part(".boxes");
    this.status = part(".status");
    this.output = part("output");
    this.reset = /** @type {HTMLButtonElement} */ (part(".reset"));
    this.input = /** @type {HTMLInputElement} */ (part("input"));
    this.focus = 0;
    /** @type {boolean[]} by label */
    this.matches = [];
    /** @type {number[]} the matching boxes that are not inside another */
    this.found = [];
    this.listen();
    this.draw();
  }

  listen() {
    /** @param {Event} e */
    const boxOf = (e) => Number(/** @type {HTMLElement} */ (e.target).dataset.box ?? -1);
    this.canvas.addEventListener("click", (e) => {
      if (boxOf(e) < 0) return;
      this.zoom(boxOf(e));
      // The clicked button is gone; its successor takes the keyboard.
      /** @type {HTMLElement | null} */ (this.canvas.querySelector(`[data-box="${this.focus}"]`))?.focus({ preventScroll: true });
    });
    for (const type of ["mouseover", "focusin"]) this.canvas.addEventListener(type, (e) => this.describe(boxOf(e)));
    this.canvas.addEventListener("mouseleave", () => this.describe(-1));
    this.reset.addEventListener("click", () => this.zoom(0));
    this.root.addEventListener("keydown", (e) => e.key === "Escape" && this.zoom(0));
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (e) => {
      if (e.key === "Enter" && this.found.length) {
        this.zoom(this.found[(this.found.indexOf(this.focus) + 1) % this.found.length]);
      }
    });
  }

  /** @param {number} index */
  zoom(index) {
    this.focus = index;
    this.draw();
  }

  search() {
    const query = this.input.value.trim();
    const test = matcher(query);
    this.matches = this.graph.labels.map((label, i) => query !== "" && i > 0 && test(label.t));
    this.found = [];
    for (let i = 0; i < this.boxes.length; ) {
      const hit = this.matches[this.boxes[i].label];
      if (hit) this.found.push(i);
      i = hit ? this.boxes[i].end : i + 1;
    }
    this.found.sort((a, b) => this.boxes[b].weight - this.boxes[a].weight);
    const weight = this.found.reduce((sum, i) => sum + this.boxes[i].weight, 0);
    const least = this.graph.cut ? "At least " : ""; // merged calls cannot be searched
    this.output.textContent = !query ? "" : weight ? `${least}${this.amount(weight)}. Enter zooms in.` : "No match.";
    this.root.classList.toggle("searching", query !== "");
    this.draw();
  }

  /** @returns {number[]} the focus and those of its descendants that are wide enough to see */
  visible() {
    const focus = this.boxes[this.focus];
    for (let least = focus.weight * MIN_WIDTH; ; least *= 1.5) {
      const shown = [];
      for (let i = this.focus; i < focus.end; ) {
        const wide = this.boxes[i].weight >= least;
        if (wide) shown.push(i);
        i = wide ? i + 1 : this.boxes[i].end;
      }
      if (shown.length <= MAX_DRAWN || least * 1.5 > focus.weight) return shown;
    }
  }

  draw() {
    const shown = this.visible();
    for (let i = this.boxes[this.focus].parent; i >= 0; i = this.boxes[i].parent) shown.unshift(i);
    const elements = document.createDocumentFragment();
    let depth = 0;
    for (const i of shown) {
      elements.append(this.element(i));
      depth = Math.max(depth, this.boxes[i].depth);
    }
    this.canvas.replaceChildren(elements);
    this.canvas.style.height = `${(depth + 1) * ROW_HEIGHT}px`;
    this.reset.disabled = this.focus === 0;
    this.describe(-1);
  }

  /** @param {number} index */
  element(index) {
    const box = this.boxes[index], focus = this.boxes[this.focus], label = this.graph.labels[box.label];
    const above = box.depth < focus.depth;
    const left = above ? 0 : (box.start - focus.start) / focus.weight;
    const width = above ? 1 : box.weight / focus.weight;
    const e = document.createElement("button");
    e.className = `box${label.s ? " solid" : ""}${above ? " above" : ""}${this.matches[box.label] ? " match" : ""}`;
    e.dataset.box = String(index);
    e.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${box.depth * ROW_HEIGHT}px;--tone:var(--${label.c})`;
    if (width > 0.02) e.textContent = label.t;
    else e.tabIndex = -1;
    return e;
  }

  /** @param {number} index of a box, or -1 for the graph as a whole */
  describe(index) {
    if (index >= 0) {
      const box = this.boxes[index];
      this.status.textContent = `${this.graph.labels[box.label].t}: ${this.amount(box.weight)}`;
      return;
    }
    const cut = this.graph.cut ? ` Calls of up to ${this.size(this.graph.cut)} may be merged into their callers.` : "";
    this.status.textContent = `${this.size(this.boxes[0].weight)} in all. Click a box to zoom in, and press Escape to zoom out.${cut}`;
  }

  /** @param {number} weight */
  amount(weight) {
    return `${Number(((100 * weight) / this.boxes[0].weight).toPrecision(3))}%, ${this.size(weight)}`;
  }

  /** @param {number} weight */
  size(weight) {
    if (this.graph.unit !== "us") return `${weight.toLocaleString("en")} ${this.graph.unit}`;
    if (weight < 1e3) return `${weight} µs`;
    return weight < 1e6 ? `${Number((weight / 1e3).toPrecision(3))} ms` : `${Number((weight / 1e6).toPrecision(3))} s`;
  }
}

// A page of many runs has many graphs, so all but the first few wait until they
// are about to be seen.
{
  const observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries.filter((e) => e.isIntersecting)) {
        observer.unobserve(entry.target);
        new Flame(/** @type {HTMLElement} */ (entry.target));
      }
    },
    { rootMargin: "800px" },
  );
  /** @type {NodeListOf<HTMLElement>} */
  const roots = document.querySelectorAll(".flame");
  roots.forEach((root, i) => (i < 4 ? new Flame(root) : observer.observe(root)));
}
