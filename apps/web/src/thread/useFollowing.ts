import { useLayoutEffect, useRef, useState } from "react";

const NEAR_END_PX = 40;
const GESTURES = ["wheel", "touchmove", "keydown", "pointerdown"];
const GESTURE_MS = 1500;

/** A key that is typed into a card, or that moves nothing back, says nothing about scrolling. */
function scrollsBack({ key, shiftKey, target }: KeyboardEvent) {
  if (key === "Tab") return shiftKey;
  if ((target as Element).closest("input, textarea, select")) return false;
  return ["ArrowUp", "PageUp", "Home"].includes(key) || (key === " " && shiftKey);
}

/** Keeps the end of the thread in view as it grows, until the reader scrolls up or unfolds a row. */
export function useFollowing() {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const pinned = useRef(true);
  const [following, setFollowing] = useState(true);

  useLayoutEffect(() => {
    const frame = scroller.current as HTMLElement;
    let lastTop = 0;
    let touchedAt = Number.NEGATIVE_INFINITY;
    const nearEnd = () => frame.scrollHeight - frame.scrollTop - frame.clientHeight < NEAR_END_PX;
    const resized = () => {
      pinned.current ||= nearEnd();
      if (pinned.current) frame.scrollTop = frame.scrollHeight;
      setFollowing(pinned.current);
    };
    const scrolled = ({ timeStamp }: Event) => {
      // The thread also moves by itself, when a card goes or rows are measured.
      const byReader = timeStamp - touchedAt < GESTURE_MS;
      if (nearEnd()) pinned.current = true;
      else if (byReader && frame.scrollTop < lastTop) pinned.current = false;
      lastTop = frame.scrollTop;
      setFollowing(pinned.current);
    };
    const touched = (event: Event) => {
      if (event instanceof KeyboardEvent && !scrollsBack(event)) return;
      if (event.type !== "pointerdown" || event.target === frame) touchedAt = event.timeStamp;
    };
    const clicked = ({ target }: Event) => {
      if ((target as Element).closest("summary")) pinned.current = false;
    };

    // The browser animates these two keys, and measuring the rows on the way would cut that short.
    const jump = (event: KeyboardEvent) => {
      if (event.target !== frame || (event.key !== "Home" && event.key !== "End")) return;
      event.preventDefault();
      pinned.current = event.key === "End";
      frame.scrollTop = pinned.current ? frame.scrollHeight : 0;
    };

    const resizes = new ResizeObserver(resized);
    const listening = new AbortController();
    const options = { signal: listening.signal };
    resizes.observe(frame);
    resizes.observe(content.current as HTMLElement);
    frame.addEventListener("scroll", scrolled, options);
    frame.addEventListener("click", clicked, options);
    frame.addEventListener("keydown", jump, options);
    for (const gesture of GESTURES)
      frame.addEventListener(gesture, touched, { ...options, passive: true });
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, []);

  const follow = () => {
    pinned.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  return { scroller, content, following, follow };
}
