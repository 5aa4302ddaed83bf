// The playground's rows. The kernel sends everything once, and then only the cells and heads that changed.
const NOTHING = { differ: "No row differs from the baseline.", fail: "No row fails." };

function make(tag, css, ...children) {
  const made = document.createElement(tag);
  made.className = css;
  made.append(...children);
  return made;
}

// Each clipped box slows every frame down, so only text that may not fit gets one.
function fitted(css, text, surelyFits = 30) {
  return make("div", text.length > surelyFits || text.includes("\n") ? `${css} enb-clipped` : css, text);
}

function fill(cell, { text, cut, score, state, gain, change, differs }) {
  cell.className = `enb-cell ${state ? `enb-${state}` : ""} ${gain > 0 ? "enb-gained" : gain < 0 ? "enb-lost" : ""}`;
  cell.classList.toggle("enb-differs", Boolean(differs));
  if (text === undefined) return cell.replaceChildren();
  const marks = make("div", "enb-marks");
  if (cut) marks.append(Object.assign(make("span", "enb-muted", "cut off"), { title: "The reply reached its limit of tokens" }));
  if (gain) marks.append(make("span", gain > 0 ? "enb-better" : "enb-worse", `${gain > 0 ? "▲" : "▼"} ${change}`.trim()));
  if (gain) marks.lastChild.title = `${gain > 0 ? "Better" : "Worse"} than the baseline`;
  if (score) marks.append(fitted("enb-score", score, 6));
  cell.replaceChildren(fitted(text ? "enb-clamped" : "enb-muted", text || "(empty)"), marks);
}

export default {
  render({ model, el }) {
    const [figures, body, nothing] = [make("div", "enb-line enb-figures"), make("div", ""), make("div", "enb-nothing")];
    const board = make("div", "enb enb-board tex2jax_ignore", figures, body, nothing);
    el.append(board);
    let [columns, lines] = [[], new Map()];
    const cellOf = (line, label) => line?.children[columns.indexOf(label) + 1];

    const filter = (touched) => {
      const wanted = { differ: ".enb-differs", fail: ".enb-fails" }[model.get("only")];
      for (const line of touched) line.hidden = Boolean(wanted) && !line.querySelector(wanted);
      const shown = [...lines.values()].filter((line) => !line.hidden).length;
      nothing.textContent = shown ? "" : (NOTHING[model.get("only")] ?? "");
      const corner = figures.firstChild;
      if (corner) corner.textContent = wanted ? `Input and expected output · ${shown} of ${lines.size}` : "Input and expected output";
    };
    const markActive = () => lines.forEach((line, id) => line.classList.toggle("enb-active", id === model.get("active")));

    const lineOf = ({ id, given, expected, images }) => {
      const example = make("div", "enb-given", fitted("enb-clamped", given));
      for (const src of images) example.append(Object.assign(make("img", "enb-image"), { src, alt: "image" }));
      if (expected) example.append(fitted("enb-clamped enb-expected", expected, 20));
      const line = make("div", "enb-line", example, ...columns.map(() => make("div", "enb-cell")));
      Object.assign(line, { tabIndex: 0, onclick: () => getSelection().isCollapsed && model.send({ open: id }) });
      line.onkeydown = ({ key }) => key === "Enter" && model.send({ open: id });
      return line;
    };

    const copy = async (text) => {
      const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
      model.send({ copied: Boolean(copied) });
    };
    // A new head is drawn in its own time.
    const focus = (label, tries = 40) => {
      const heads = el.closest(".enb-sheet")?.querySelectorAll(".enb-head") ?? [];
      const field = heads.length === columns.length && heads[columns.indexOf(label)]?.querySelector(".enb-template textarea");
      if (field) field.focus();
      else if (tries) setTimeout(() => focus(label, tries - 1), 50);
    };

    model.on("msg:custom", (message) => {
      if (message.copy) return el.offsetParent && copy(message.copy);
      if (message.focus) return focus(message.focus);
      if (message.lines) {
        columns = message.columns;
        lines = new Map(message.lines.map((line) => [line.id, lineOf(line)]));
        figures.replaceChildren(make("div", "enb-given"), ...columns.map(() => make("div", "enb-figure")));
        body.replaceChildren(...lines.values());
        markActive();
      }
      if (!columns.length) return;
      for (const [id, label, cell] of message.cells) fill(cellOf(lines.get(id), label), cell);
      for (const [label, { html, outdated, running }] of message.heads) {
        const head = cellOf(figures, label);
        head.innerHTML = html; // escaped by the kernel
        if (head.hasAttribute("data-outdated") === outdated && head.hasAttribute("data-running") === running) continue;
        for (const line of [figures, ...lines.values()]) {
          cellOf(line, label).toggleAttribute("data-outdated", outdated);
          cellOf(line, label).toggleAttribute("data-running", running);
        }
      }
      filter(message.lines ? lines.values() : message.cells.map(([id]) => lines.get(id)));
    });
    model.on("change:only", () => filter(lines.values()));
    model.on("change:active", markActive);

    // Caught on the window, before JupyterLab takes the same keys to run the notebook's cell.
    const listening = new AbortController();
    const runOnKey = (event) => {
      const head = event.target.closest?.(".enb-head");
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      if (!head || !el.closest(".enb-sheet")?.contains(head)) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) head.querySelector(".enb-run").click();
    };
    window.addEventListener("keydown", runOnKey, { capture: true, signal: listening.signal });
    model.send({ ready: true });
    return () => listening.abort();
  },
};
