import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { download } from "../download";
import { type Chart, type Drawn, draw } from "./chart";
import { pngFile, svgFile } from "./image";
import "./charts.css";

type Props = {
  /** Redrawn whenever it is a new object, so make it with `useMemo` or `computed`. */
  chart: Chart;
  /** Adds behaviour to each new drawing, and may return the way to undo that. */
  onDraw?: (svg: Drawn) => (() => void) | undefined;
  /** Shown over the drawing, such as a tooltip. */
  children?: ComponentChildren;
};

/** A chart that fills its width, with its title, legend and image downloads. */
export function Figure({ chart, onDraw, children }: Props) {
  const canvas = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const name = chart.title.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase();

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (width === 0) return;
    let undo: (() => void) | undefined;
    // Each figure is drawn in a task of its own, so that many at once do not freeze the page.
    const task = setTimeout(() => {
      const svg = draw(chart, width);
      canvas.current?.replaceChildren(svg);
      undo = onDraw?.(svg);
    });
    return () => {
      clearTimeout(task);
      undo?.();
    };
  }, [chart, width, onDraw]);

  return (
    <figure class="figure">
      <figcaption>
        <span class="figure-title">{chart.title}</span>
        <button
          type="button"
          class="small quiet"
          aria-label={`Save ${chart.title} as SVG`}
          onClick={() => download(`${name}.svg`, svgFile(chart, width))}
        >
          SVG
        </button>
        <button
          type="button"
          class="small quiet"
          aria-label={`Save ${chart.title} as PNG`}
          onClick={async () => download(`${name}.png`, await pngFile(chart, width))}
        >
          PNG
        </button>
      </figcaption>
      {chart.legend && (
        <ul class="legend">
          {chart.legend.map(({ label, colour }) => (
            <li key={label}>
              <span style={{ background: colour }} />
              {label}
            </li>
          ))}
        </ul>
      )}
      <div class="figure-body">
        <div ref={canvas} />
        {children}
      </div>
    </figure>
  );
}
