import type * as Plot from "@observablehq/plot";

/** A mark that stretches a small canvas over the whole frame, for grids with too many cells to draw as shapes. */
export function stretched(canvas: HTMLCanvasElement): Plot.RenderFunction {
  const href = canvas.toDataURL();
  return (_index, _scales, _values, { width, height, marginLeft, marginRight, marginTop, marginBottom }) => {
    const image = document.createElementNS("http://www.w3.org/2000/svg", "image");
    const box = {
      x: marginLeft,
      y: marginTop,
      width: width - marginLeft - marginRight,
      height: height - marginTop - marginBottom,
    };
    for (const [name, value] of Object.entries({
      ...box,
      href,
      preserveAspectRatio: "none",
      "image-rendering": "pixelated",
    }))
      image.setAttribute(name, String(value));
    return image;
  };
}
