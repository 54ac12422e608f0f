import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The part of a scrolling element that is in view, so that only what is there need be drawn. */
export function useViewport(element: RefObject<HTMLElement | null>) {
  const [viewport, setViewport] = useState({ top: 0, left: 0, width: 0, height: 0 });
  useLayoutEffect(() => {
    const view = element.current!;
    const measure = () =>
      setViewport({ top: view.scrollTop, left: view.scrollLeft, width: view.clientWidth, height: view.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(view);
    view.addEventListener("scroll", measure);
    measure();
    return () => observer.disconnect();
  }, []);
  return viewport;
}
