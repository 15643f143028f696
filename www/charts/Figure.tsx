import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Chart, type Drawn, draw } from "./chart";
import { SaveFigure } from "./SaveFigure";
import "./charts.css";

/** What the figures inside it show, to be written under each that is saved. */
export const Provenance = createContext("");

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
  const provenance = useContext(Provenance);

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
        <SaveFigure chart={{ provenance, ...chart }} width={width} />
      </figcaption>
      {(chart.legend || chart.ramp) && <Keys chart={chart} />}
      <div class="figure-body">
        <div ref={canvas} />
        {children}
      </div>
    </figure>
  );
}

function Keys({ chart: { legend = [], ramp } }: { chart: Chart }) {
  return (
    <ul class="legend">
      {legend.map(({ label, colour, radius }) => (
        <li key={label}>
          <span
            style={{
              background: colour,
              ...(radius && { width: `${2 * radius}px`, height: `${2 * radius}px` }),
            }}
          />
          {label}
        </li>
      ))}
      {ramp && (
        <li>
          {ramp.label}: {ramp.low}
          <span class="ramp" style={{ background: `linear-gradient(to right, ${ramp.colours.join()})` }} />
          {ramp.high}
        </li>
      )}
    </ul>
  );
}
