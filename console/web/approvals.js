// The approvals that wait.
import { card } from "./card.js";
import { h, show } from "./dom.js";
import { icon } from "./icons.js";
import { state, watch } from "./live.js";
import { heading, toast } from "./parts.js";

/** How long the page has to be still before it takes a yes, in milliseconds. */
const settling = 800;
/** This many cards fill any screen. */
const screenful = 10;

/** @param {Page} page */
export function approvals({ root, id, signal }) {
  const cards = h("div", "cards");
  const none = h("div", { class: "calm", hidden: "" }, icon("approvals"), h("h2", {}, "Nothing waits for you"), h("p", {}, "When a task needs your say, it appears here at once."));
  root.append(heading("Approvals", "A yes is good for exactly what you see."), cards, none);
  const unsettle = guard(cards, signal);
  let wanted = id, room = id ? Infinity : screenful;
  /** @param {State} now */
  const draw = (now) => {
    if (show(cards, now.cards.slice(0, room), (item) => item.id, card)) unsettle();
    none.hidden = now.cards.length > 0;
    if (!wanted) return;
    const linked = [...cards.children].find((element) => element.id === wanted);
    if (linked instanceof HTMLElement) {
      linked.focus({ preventScroll: true });
      linked.scrollIntoView();
    } else {
      toast("That approval no longer waits.");
    }
    wanted = "";
  };
  watch(draw, signal);
  // The first frame does not wait for the cards below it. They come while Approve is still off.
  requestAnimationFrame(() => setTimeout(() => {
    room = Infinity;
    if (state && !signal.aborted) draw(state);
  }));
}

/**
 * Keeps a press that was meant for one thing from approving another. Whenever
 * anything comes, goes or moves, or the window comes to the front, the buttons
 * that approve are off for a moment. A press that began before is void too.
 * @param {HTMLElement} cards
 * @param {AbortSignal} signal
 * @returns {() => void} to be called when the cards have changed
 */
function guard(cards, signal) {
  let timer = 0, still = false;
  /** @type {"none" | "sound" | "void"} A screen reader may click with no press at all. */
  let press = "none";
  /** @param {boolean} value */
  const arm = (value) => {
    still = value;
    for (const yes of cards.querySelectorAll(".approve")) yes.ariaDisabled = String(!value);
  };
  const unsettle = () => {
    arm(false);
    if (press === "sound") press = "void";
    clearTimeout(timer);
    timer = setTimeout(() => arm(true), settling);
  };
  cards.addEventListener("pointerdown", () => (press = still ? "sound" : "void"));
  cards.addEventListener("click", (event) => {
    const byPointer = event instanceof PointerEvent && event.pointerType !== "";
    if (byPointer && press === "void" && event.target instanceof Element && event.target.closest(".approve")) event.stopPropagation();
    press = "none";
  }, { capture: true });
  addEventListener("focus", unsettle, { signal });
  document.addEventListener("visibilitychange", unsettle, { signal });
  const sizes = new ResizeObserver(unsettle);
  sizes.observe(cards);
  signal.addEventListener("abort", () => sizes.disconnect());
  return unsettle;
}
