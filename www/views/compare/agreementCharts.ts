import * as Plot from "@observablehq/plot";
import { CENTRED } from "../../charts/axes";
import { type Chart, labelMargin } from "../../charts/chart";
import { category, colourScale, NEUTRAL } from "../../charts/palette";
import { stretched } from "../../charts/raster";
import { integer, number, percent } from "../../format";
import type { Method } from "../../generated/Method";
import type { MethodAgreement } from "../../generated/MethodAgreement";
import type { PairMeasure } from "../../generated/PairMeasure";
import type { PairScatter } from "../../generated/PairScatter";
import { methodName } from "../../state/recipe";

const SHARED = category(0);
const ALONE = category(1);
const CALL_LEGEND = [
  { label: "Called by several methods", colour: SHARED },
  { label: "Called by one alone", colour: ALONE },
];
const ROW = 22;
/** Bars above a matrix of dots. Both share one y scale, in pixels from the foot of the bars. */
export function upset({ methods, intersections }: MethodAgreement): Chart {
  const BARS = 170;
  const COLUMN = 36;
  const names = methods.map(({ method }) => methodName(method));
  const level = (method: Method) => -ROW * (methods.findIndex((other) => other.method === method) + 0.7);
  return {
    title: "Calls by combination of methods",
    description:
      "An UpSet plot: each bar counts the calls made by exactly the methods marked below it, largest first.",
    legend: CALL_LEGEND,
    plot: (width) => {
      const marginLeft = labelMargin(names);
      const shown = intersections.slice(0, Math.max(1, Math.floor((width - marginLeft) / COLUMN)));
      const columns = shown.map(({ methods, calls }, x) => ({
        x,
        calls,
        height: (BARS * calls) / (shown[0]?.calls ?? 1),
        levels: methods.map(level),
      }));
      const dots = columns.flatMap(({ x, levels }) =>
        methods.map(({ method }) => ({ x, y: level(method), member: levels.includes(level(method)) })),
      );
      const depth = ROW * (methods.length + 0.2);
      const cut = shown.length < intersections.length;
      return {
        width: Math.min(width, marginLeft + 2 * COLUMN * shown.length),
        height: BARS + depth + 44,
        marginLeft,
        marginRight: 0,
        marginTop: 20,
        marginBottom: 24,
        x: { type: "band", axis: null, padding: 0.25 },
        y: { domain: [-depth, BARS], axis: null },
        marks: [
          Plot.barY(columns, {
            x: "x",
            y: "height",
            fill: ({ levels }) => (levels.length > 1 ? SHARED : ALONE),
          }),
          Plot.text(columns, { x: "x", y: "height", text: ({ calls }) => compact(calls), dy: -9 }),
          Plot.ruleY([0], { strokeOpacity: 0.3 }),
          Plot.ruleX(columns, {
            x: "x",
            y1: ({ levels }) => Math.min(...levels),
            y2: ({ levels }) => Math.max(...levels),
            strokeWidth: 2,
          }),
          Plot.dot(dots, {
            x: "x",
            y: "y",
            r: 5.5,
            fill: "currentColor",
            fillOpacity: ({ member }) => (member ? 1 : 0.14),
          }),
          Plot.text(names, {
            y: methods.map(({ method }) => level(method)),
            frameAnchor: "left",
            textAnchor: "end",
            dx: -6,
          }),
          Plot.text(cut ? [`The largest ${shown.length} of ${intersections.length}`] : [], {
            frameAnchor: "bottom-right",
            dy: 18,
          }),
        ],
        opacity: { type: "identity" },
      };
    },
  };
}

const compact = (calls: number) => (calls < 10_000 ? String(calls) : `${Math.round(calls / 1000)}k`);

export function callsAlone({ methods }: MethodAgreement): Chart {
  const rows = methods.map((row) => ({ ...row, name: methodName(row.method) }));
  const names = rows.map(({ name }) => name);
  const parts = rows.flatMap(({ name, calls, alone }) => [
    { name, from: 0, to: calls - alone, fill: SHARED },
    { name, from: calls - alone, to: calls, fill: ALONE },
  ]);
  return {
    title: "Calls that no other method makes",
    description: rows
      .map(({ name, calls, alone }) => `${name}: ${integer(alone)} of ${integer(calls)}.`)
      .join(" "),
    legend: CALL_LEGEND,
    plot: () => ({
      height: 48 + 34 * rows.length,
      marginLeft: labelMargin(names),
      marginRight: 86,
      marginTop: 4,
      marginBottom: 40,
      x: {
        label: "Calls",
        domain: [0, Math.max(3, ...rows.map(({ calls }) => calls))],
        ticks: 3,
        grid: true,
        ...CENTRED,
      },
      y: { domain: names, label: null, padding: 0.3, tickSize: 0 },
      marks: [
        Plot.barX(parts, { y: "name", x1: "from", x2: "to", fill: "fill" }),
        Plot.text(rows, {
          y: "name",
          x: "calls",
          text: ({ calls, alone }) => (calls > 0 ? `${percent(alone / calls)} alone` : "no calls"),
          textAnchor: "start",
          dx: 6,
        }),
      ],
    }),
  };
}

export function overlap({ methods }: MethodAgreement): Chart {
  const names = methods.map(({ method }) => methodName(method));
  const cells = methods.flatMap(({ calls, shared }, row) =>
    shared.flatMap((both, column) =>
      row === column ? [] : [{ row: names[row], column: names[column], share: both / calls, both }],
    ),
  );
  return {
    title: "Each row's calls that the column shares",
    description: "A grid of the overlap between each pair of methods.",
    plot: (width) => {
      const marginLeft = labelMargin(names);
      const side = Math.min(80, (width - marginLeft) / methods.length);
      const marginTop = side < 60 ? labelMargin(names) : 24;
      const at = { x: "column", y: "row" };
      return {
        width: marginLeft + side * methods.length,
        height: marginTop + 34 * methods.length,
        margin: 0,
        marginLeft,
        marginTop,
        padding: 0.06,
        x: { domain: names, axis: "top", label: null, tickSize: 0, tickRotate: side < 60 ? -90 : 0 },
        y: { domain: names, label: null, tickSize: 0 },
        marks: [
          Plot.cell(cells, {
            ...at,
            fill: SHARED,
            fillOpacity: ({ share }) => 0.06 + 0.5 * (share || 0),
            title: ({ row, column, both }) => `${row} and ${column}: ${integer(both)} in common`,
          }),
          Plot.text(side < 26 ? [] : cells, { ...at, text: ({ share }) => percent(share), fontSize: 11 }),
        ],
      };
    },
  };
}

export function pairScatter(scatter: PairScatter, pair: [Method, Method], measure: PairMeasure): Chart {
  const { side, squares, limits, correlation, rows } = scatter;
  const [x, y] = [methodName(pair[0]), methodName(pair[1])];
  const legend = [
    { label: "Called by neither", colour: NEUTRAL },
    { label: `${x} only`, colour: ALONE },
    { label: `${y} only`, colour: category(3) },
    { label: "Both", colour: SHARED },
  ];
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const [brush, colours] = [canvas.getContext("2d"), colourScale(legend).range];
  const fullest = squares.reduce((most, [, , count]) => Math.max(most, count), 2);
  for (const [across, up, count, callers] of squares) {
    if (!brush) break;
    const faintest = callers === 0 ? 0.35 : 0.8;
    brush.globalAlpha = faintest + ((1 - faintest) * Math.log(count)) / Math.log(fullest);
    brush.fillStyle = colours[callers] ?? NEUTRAL;
    brush.fillRect(across, side - 1 - up, 1, 1);
  }
  const points = stretched(canvas);
  const axis = (method: Method, limit: number) => {
    const evidence = "signed evidence";
    const ticks = [1, 2, 5, 10, 20, 50, 100, 200].filter((tick) => tick <= limit && tick > limit / 30);
    const spaced = ticks.filter((_, index) => (ticks.length - index) % 2 === 1);
    return {
      type: "sqrt" as const,
      domain: [-limit, limit],
      ticks: [...spaced.map((tick) => -tick), 0, ...spaced],
      tickFormat: "d",
      label: `${methodName(method)}: ${measure === "evidence" ? evidence : "log2 fold change"}`,
      ...CENTRED,
    };
  };
  return {
    title: `${y} against ${x}`,
    description: `${integer(rows)} results, counted in squares on square-root axes. Their rank correlation is ${number(correlation)}.`,
    legend,
    plot: (width) => ({
      width: Math.min(width, 440),
      height: Math.min(width, 440) - 10,
      marginLeft: 52,
      marginBottom: 42,
      x: axis(pair[0], limits[0]),
      y: axis(pair[1], limits[1]),
      marks: [
        Plot.frame({ strokeOpacity: 0.2 }),
        Plot.ruleX([0], { strokeOpacity: 0.2 }),
        Plot.ruleY([0], { strokeOpacity: 0.2 }),
        points,
        Plot.text([`Rank correlation ${number(correlation)}`], { frameAnchor: "top-left", dx: 6, dy: 6 }),
      ],
    }),
  };
}
