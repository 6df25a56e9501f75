import { type KeyboardEvent, type RefObject, useEffect, useLayoutEffect, useState } from "react";

type Ref = RefObject<HTMLElement | null>;

// The page scrolls inside `main`, whose edge only the second margin moves.
const AHEAD = { rootMargin: "800px", scrollMargin: "800px" };

/** True from when the element first comes near the screen. */
export function useWasNear(ref: Ref): boolean {
  const [wasNear, setNear] = useState(false);
  useEffect(() => {
    if (wasNear || !ref.current) return;
    const observer = new IntersectionObserver(
      (seen) => seen.some((each) => each.isIntersecting) && setNear(true),
      AHEAD,
    );
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref, wasNear]);
  return wasNear;
}

export function useIsWider(ref: Ref, pixels: number): boolean {
  const [isWider, setWider] = useState(false);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => setWider(element.clientWidth > pixels);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref, pixels]);
  return isWider;
}

/** Arrow keys move among the elements with `data-step`, so that a long list costs one Tab. */
export function stepWithArrows(event: KeyboardEvent<HTMLElement>) {
  const target = event.target as HTMLElement;
  if (!target.matches("[data-step]")) return;
  const steps = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-step]")];
  const at = steps.indexOf(target);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: steps.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  steps[to]?.focus();
}
