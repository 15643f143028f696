/** What the page asks of the service worker. */
export type Ask =
  /** Keep the gene sets and other files that are fetched only on demand, but for the tissues' references. */
  | "keep everything"
  /** Keep the reference of a tissue, which the page may have fetched before this worker served it. */
  | { tissue: string }
  /** Start now, unless another tab is using the version before. If one is, the answer is `BLOCKED`. */
  | "take over";

export const BLOCKED = "blocked";
