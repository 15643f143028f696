import { useState } from "preact/hooks";
import { count, integer } from "../format";

export type Paging = { start: number; end: number; moveTo: (start: number) => void };

/** A place in a long table, which returns to the top when `about` changes. */
export function usePaging(about: unknown[], rows = 10): Paging {
  const [place, setPlace] = useState({ about, start: 0 });
  const start = place.about.every((value, index) => value === about[index]) ? place.start : 0;
  return { start, end: start + rows, moveTo: (start) => setPlace({ about, start }) };
}

/** Without `whenEmpty`, a table of no rows has no pager. */
type Props = { paging: Paging; total: number; whenEmpty?: string };

export function Pager({ paging: { start, end, moveTo }, total, whenEmpty }: Props) {
  if (total === 0 && !whenEmpty) return null;
  const rows = end - start;
  // A disabled button would drop the keyboard's place on reaching the last page.
  const turn = (label: string, to: number) => {
    const possible = to !== start && to >= 0 && to < total;
    return (
      <button
        type="button"
        class="small"
        aria-label={`${label} page of rows`}
        aria-disabled={!possible}
        onClick={() => possible && moveTo(to)}
      >
        {label}
      </button>
    );
  };
  return (
    <div class="row spread">
      <span class="muted" role="status">
        {total === 0
          ? whenEmpty
          : `${integer(start + 1)} to ${integer(Math.min(end, total))} of ${count(total, "row")}`}
      </span>
      {total > rows && (
        <div class="row">
          {turn("First", 0)}
          {turn("Previous", start - rows)}
          {turn("Next", end)}
          {turn("Last", Math.floor((total - 1) / rows) * rows)}
        </div>
      )}
    </div>
  );
}
