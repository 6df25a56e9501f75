import { useLayoutEffect, useRef, useState } from "react";

const NEAR_END_PX = 40;

/** Keeps the end of the thread in view as it grows, until the reader scrolls up or unfolds a row. */
export function useFollowing() {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const pinned = useRef(true);
  const [following, setFollowing] = useState(true);

  useLayoutEffect(() => {
    const frame = scroller.current as HTMLElement;
    let last = { top: 0, height: 0 };
    const nearEnd = () => frame.scrollHeight - frame.scrollTop - frame.clientHeight < NEAR_END_PX;
    const settle = () => {
      if (nearEnd()) pinned.current = true;
      if (pinned.current) frame.scrollTop = frame.scrollHeight;
      last = { top: frame.scrollTop, height: frame.scrollHeight };
      setFollowing(pinned.current);
    };
    const scrolled = () => {
      // Rows that turn out shorter than estimated also move it up, by as much as they shrink.
      const movedUp =
        last.top - frame.scrollTop > Math.max(0, last.height - frame.scrollHeight) + 1;
      if (nearEnd()) pinned.current = true;
      else if (movedUp) pinned.current = false;
      last = { top: frame.scrollTop, height: frame.scrollHeight };
      setFollowing(pinned.current);
    };
    const unfolded = ({ target }: MouseEvent) => {
      if ((target as Element).closest("summary")) pinned.current = false;
    };
    const resizes = new ResizeObserver(settle);
    resizes.observe(frame);
    resizes.observe(content.current as HTMLElement);
    frame.addEventListener("scroll", scrolled);
    frame.addEventListener("click", unfolded);
    return () => {
      resizes.disconnect();
      frame.removeEventListener("scroll", scrolled);
      frame.removeEventListener("click", unfolded);
    };
  }, []);

  const follow = () => {
    pinned.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  return { scroller, content, following, follow };
}
