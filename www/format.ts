/** Numbers as the page shows them. Files keep ten digits. */

const MISSING = "–";
const absent = (value: number | null): value is null => value === null || Number.isNaN(value);
const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const conjunction = new Intl.ListFormat("en-GB");

export function number(value: number | null): string {
  if (absent(value)) return MISSING;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(1);
  return (size >= 1000 ? grouped : significant).format(value);
}

export const integer = (value: number) => grouped.format(value);

export const percent = (share: number | null, digits = 0) =>
  absent(share) ? MISSING : `${(100 * share).toFixed(digits)}%`;

export const count = (value: number, noun: string) => `${integer(value)} ${noun}${value === 1 ? "" : "s"}`;

export const list = (names: readonly string[]) => conjunction.format(names);

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const bytes = (size: number) => (size < 1e9 ? `${number(size / 1e6)} MB` : `${number(size / 1e9)} GB`);
