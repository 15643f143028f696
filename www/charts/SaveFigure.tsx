import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { SelectField } from "../components/fields";
import { download } from "../download";
import { attempt } from "../state/problem";
import type { Chart } from "./chart";
import { type ImageSize, pngFile, svgFile } from "./image";

const WIDTHS = [
  { value: null, label: "As on the screen" },
  { value: 85, label: "One column (85 mm)" },
  { value: 114, label: "One and a half (114 mm)" },
  { value: 174, label: "Two columns (174 mm)" },
];
const RESOLUTIONS = [150, 300, 600].map((value) => ({ value, label: `${value} dpi` }));

/** One choice for all figures, as those of a paper must match. */
const size = signal<ImageSize>({ millimetres: null, dpi: 300 });

/** `width` is the figure's on the screen. */
export function SaveFigure({ chart, width }: { chart: Chart; width: number }) {
  const [choosing, setChoosing] = useState(false);
  const name = chart.title.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase();
  const button = (kind: string, make: typeof svgFile | typeof pngFile) => (
    <button
      type="button"
      class="small quiet"
      aria-label={`Save ${chart.title} as ${kind}`}
      onClick={() =>
        attempt(async () => download(`${name}.${kind.toLowerCase()}`, await make(chart, width, size.value)))
      }
    >
      {kind}
    </button>
  );
  return (
    <>
      {button("SVG", svgFile)}
      {button("PNG", pngFile)}
      <button
        type="button"
        class="small quiet"
        aria-label={`Size for saving ${chart.title}`}
        aria-expanded={choosing}
        onClick={() => setChoosing(!choosing)}
      >
        Size
      </button>
      {choosing && (
        <div class="well row figure-size">
          <SelectField
            label="Width"
            value={size.value.millimetres}
            choices={WIDTHS}
            onChange={(millimetres) => (size.value = { ...size.value, millimetres })}
          />
          <SelectField
            label="Resolution of a PNG"
            value={size.value.dpi}
            choices={RESOLUTIONS}
            onChange={(dpi) => (size.value = { ...size.value, dpi })}
          />
        </div>
      )}
    </>
  );
}
