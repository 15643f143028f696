import { signal } from "@preact/signals";
import { Cancelled } from "../engine/client";

/** The latest failure that has no place of its own on the page. */
export const problem = signal<string | null>(null);

/** What has happened to the user's work without their asking, until they dismiss it or run again. */
export const news = signal<string[]>([]);

export function announce(text: string) {
  if (!news.peek().includes(text)) news.value = [...news.peek(), text];
}

/** Does something that the user asked for, and shows in `place` why it failed. Cancelling is no failure. */
export async function attempt<T>(action: () => Promise<T>, place = problem): Promise<T | undefined> {
  place.value = null;
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof Cancelled)) place.value = messageOf(error);
    return undefined;
  }
}

/** Rust's errors start in lower case, unless with a file's name, have no full stop, and put flags in brackets. */
export function sentence(error: string): string {
  const message = error.replace(/ \(--[a-z][^)]*\)/g, "");
  const start = /^[a-z]+[ ,]/.test(message) ? message.charAt(0).toUpperCase() : message.charAt(0);
  return `${start}${message.slice(1)}${/[.!?]$/.test(message) ? "" : "."}`;
}

export const messageOf = (error: unknown) => sentence(error instanceof Error ? error.message : String(error));
