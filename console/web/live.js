// Keeps the broker's state current for every page.
import { stream, token } from "./api.js";

/** The broker speaks every 10 s at least. */
const silence = 25_000;

/** @type {State | undefined} The latest state, with all its cards. */
export let state;
const news = new EventTarget();
let connection = new AbortController();

/**
 * Calls listener with the state, now and at each change.
 * @param {(state: State) => void} listener
 * @param {AbortSignal} [signal]
 */
export function watch(listener, signal) {
  const tell = () => state && listener(state);
  news.addEventListener("state", tell, { signal });
  tell();
}

/**
 * Connects anew, and again whenever the connection is lost. A hidden page lets
 * go, since a browser has only six connections for all its tabs.
 * @param {(connected: boolean) => void} report
 */
export async function connect(report) {
  connection.abort();
  const { signal } = (connection = new AbortController());
  while (!signal.aborted && !document.hidden && token()) {
    await follow(signal, report).catch(() => {}); // every end is a loss, which is reported below
    if (signal.aborted) return;
    report(false);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * @param {AbortSignal} signal
 * @param {(connected: boolean) => void} report
 */
async function follow(signal, report) {
  const dead = new AbortController();
  let timer = setTimeout(() => dead.abort(), silence);
  for await (const next of stream("live", {}, AbortSignal.any([signal, dead.signal]))) {
    clearTimeout(timer);
    timer = setTimeout(() => dead.abort(), silence);
    const cards = new Map([...(state?.cards ?? []), ...next.cards].map((card) => [card.id, card]));
    state = { ...next, grants: next.grants ?? state?.grants ?? [], cards: next.waiting.flatMap((id) => cards.get(id) ?? []) };
    report(true);
    news.dispatchEvent(new Event("state"));
  }
}
