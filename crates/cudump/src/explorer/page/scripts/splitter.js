import { element } from "./dom.js";

const KEY_STEP = 32;
const SMALLEST_PANE = 60;

/** A handle between two flexible boxes, which moves their border. Hidden ones are passed over. @param {"x" | "y"} axis */
export function splitter(axis) {
  const orientation = axis === "x" ? "vertical" : "horizontal";
  const handle = element("div", {
    class: `splitter ${orientation}`,
    role: "separator",
    tabindex: 0,
    "aria-orientation": orientation,
    "aria-label": "Resize the panes",
  });
  const sizeOf = (/** @type {HTMLElement} */ box) => (axis === "x" ? box.offsetWidth : box.offsetHeight);

  /** @param {number} distance */
  function shift(distance) {
    const boxes = [...(handle.parentElement?.children ?? [])]
      .filter((box) => box instanceof HTMLElement)
      .filter((box) => !box.hidden);
    const [before, after] = [boxes[boxes.indexOf(handle) - 1], boxes[boxes.indexOf(handle) + 1]];
    if (!before || !after) return;
    const [first, second] = [sizeOf(before), sizeOf(after)];
    const moved = Math.max(SMALLEST_PANE - first, Math.min(second - SMALLEST_PANE, distance));
    const weight = Number(getComputedStyle(before).flexGrow) + Number(getComputedStyle(after).flexGrow);
    before.style.flexGrow = String((weight * (first + moved)) / (first + second));
    after.style.flexGrow = String((weight * (second - moved)) / (first + second));
  }

  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    const { x, y, width, height } = handle.getBoundingClientRect();
    if (handle.hasPointerCapture(event.pointerId))
      shift(axis === "x" ? event.clientX - x - width / 2 : event.clientY - y - height / 2);
  });
  handle.addEventListener("keydown", (event) => {
    const direction = (axis === "x" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (direction < 0) return;
    event.preventDefault();
    shift(direction ? KEY_STEP : -KEY_STEP);
  });
  return handle;
}
