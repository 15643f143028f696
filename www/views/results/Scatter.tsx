import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { number } from "../../format";
import { openGene, type SelectedGenes, selectedGenes } from "../../state/selection";
import { cellTypeName, explore, type Fit, selectionOf, type ViewProps } from "./api";
import {
  type Box,
  type Cloud,
  EVERYTHING,
  genesIn,
  nearestGene,
  ordered,
  type Placement,
  type Point,
  place,
} from "./charts/placement";
import { loadCloud, type Marks, type ScatterKind, scatterChart } from "./charts/scatter";
import { shownCellType } from "./state";
import { causeInWords, note } from "./words";

/** How far, in pixels, the pointer may be from a gene, and must move to draw a box. */
const [REACH, DRAG] = [14, 5];

type Props = ViewProps & { cellType: number; kind: ScatterKind; marks: Marks | undefined };

export function Scatter({ fit, known, cellType, kind, marks }: Props) {
  const loaded = useQuery(
    async () => ({ fit, kind, cloud: await loadCloud(fit, cellType, kind) }),
    [fit, kind],
  );
  const [zoomed, setZoomed] = useState<{ of: unknown; box: Box } | null>(null);
  const zoom = zoomed && zoomed.of === loaded.value ? zoomed.box : EVERYTHING;
  const [boxed, setBoxed] = useState<{ of: unknown; box: Box; genes: SelectedGenes } | null>(null);
  const selected = selectedGenes.value;
  // The last chart stays until both halves of the next have come, so that two fits are never mixed.
  const last = useRef<ReturnType<typeof scatterChart>>(null);
  last.current = useMemo(() => {
    if (!loaded.value || loaded.value.fit !== marks?.fit) return last.current;
    return scatterChart({ ...loaded.value, marks, cellType, known: known?.found ?? [], selected, zoom });
  }, [loaded.value, marks, known, selected, zoom]);
  if (!last.current || !loaded.value)
    return (
      <div class="plot-waiting">
        <Failure error={loaded.error} />
      </div>
    );

  const { cloud } = loaded.value;
  const box = boxed?.of === loaded.value && boxed.genes === selected ? boxed.box : null;
  const zoomTo = (box: Box) => setZoomed({ of: loaded.value, box });
  function select(box: Box | null) {
    const label = `a box on ${kind.y === "within" ? "the answer's plot" : cellTypeName(fit, cellType)}`;
    const genes = box && { label, genes: genesIn(cloud, box) };
    setBoxed(box && genes && { of: loaded.value, box, genes });
    selectedGenes.value = genes;
    shownCellType.value = box && fit.method ? cellType : null;
  }
  return (
    <Figure chart={last.current}>
      <Pointer fit={fit} cellType={cellType} cloud={cloud} zoom={zoom} selected={!!box} onBox={select} />
      <div class="plot-buttons">
        {box && (
          <button type="button" class="small" onClick={() => zoomTo(box)}>
            Zoom to box
          </button>
        )}
        {zoom !== EVERYTHING && (
          <button type="button" class="small" onClick={() => zoomTo(EVERYTHING)}>
            Zoom out
          </button>
        )}
      </div>
    </Figure>
  );
}

type PointerProps = {
  fit: Fit;
  cellType: number;
  cloud: Cloud;
  zoom: Box;
  /** Whether the selected genes are those of this plot's box. */
  selected: boolean;
  onBox: (box: Box | null) => void;
};

type Drawn = { from: Point; to: Point; on: Placement };

/** Hovering, clicking and drawing a box. The table does the same for the keyboard. */
function Pointer({ fit, cellType, cloud, zoom, selected, onBox }: PointerProps) {
  const [hover, setHover] = useState<(Point & { gene: number; flipped: boolean }) | null>(null);
  const [drawn, setDrawn] = useState<Drawn | null>(null);
  const pressed = useRef<Point | null>(null);
  const { value: row } = useQuery(
    async () => hover && explore.exploreRow(selectionOf(fit), hover.gene, cellType),
    [fit, hover?.gene],
  );
  useEffect(() => {
    if (!selected) setDrawn(null);
  }, [selected]);

  function locate({ currentTarget, clientX, clientY }: PointerEvent) {
    const frame = (currentTarget as HTMLElement).getBoundingClientRect();
    const [to, on] = [
      { x: clientX - frame.left, y: clientY - frame.top },
      place(cloud, zoom, Math.floor(frame.width)),
    ];
    const from = pressed.current;
    return { to, on, box: from && Math.hypot(to.x - from.x, to.y - from.y) > DRAG ? { from, to, on } : null };
  }

  function move(event: PointerEvent) {
    const { to, on, box } = locate(event);
    const gene = box ? null : nearestGene(on, to, REACH);
    if (box) setDrawn(box);
    if (gene === null) setHover(null);
    else if (gene !== hover?.gene)
      setHover({ gene, x: on.x.pixels[gene] ?? 0, y: on.y.pixels[gene] ?? 0, flipped: to.x > on.width / 2 });
  }

  function release(event: PointerEvent) {
    if (!pressed.current) return;
    const { to, on, box } = locate(event);
    pressed.current = null;
    if (box) {
      const span = (axis: "x" | "y") => ordered(on[axis].valueAt(box.from[axis]), on[axis].valueAt(to[axis]));
      return onBox({ x: span("x"), y: span("y") });
    }
    const gene = nearestGene(on, to, REACH);
    if (gene !== null) openGene(gene);
    else if (selected) onBox(null);
  }

  function abandon() {
    pressed.current = null;
    setHover(null);
    if (!selected) setDrawn(null);
  }

  const px = (pixels: number) => `${pixels}px`;
  const outline = ({ from, to }: Drawn) => {
    const [[left, right], [top, bottom]] = [ordered(from.x, to.x), ordered(from.y, to.y)];
    return { left: px(left), top: px(top), width: px(right - left), height: px(bottom - top) };
  };
  return (
    <div
      class={hover ? "plot-pointer on-gene" : "plot-pointer"}
      aria-hidden="true"
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        pressed.current = locate(event).to;
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={move}
      onPointerUp={release}
      onPointerCancel={abandon}
      onPointerLeave={() => setHover(null)}
    >
      {drawn && drawn.on.zoom === zoom && <div class="plot-box" style={outline(drawn)} />}
      {hover && (
        <div
          class={hover.flipped ? "plot-spot flipped" : "plot-spot"}
          style={{ left: px(hover.x), top: px(hover.y) }}
        >
          {row?.gene === hover.gene && (
            <div class="plot-tip">
              <strong>{row.label}</strong>
              {row.cause && fit.has_causes && <span>{causeInWords(row.cause)}</span>}
              {!Number.isNaN(row.effect) && (!row.cause || fit.is_methylation) && (
                <span>effect {number(row.effect)}</span>
              )}
              {!Number.isNaN(row.log2_fold_change) && (
                <span>log2 fold change {number(row.log2_fold_change)}</span>
              )}
              <span>FDR {number(row.fdr)}</span>
              <span>{note(row)}</span>
            </div>
          )}
        </div>
      )}
    </div>
  );
}
