import { computed, effect, signal } from "@preact/signals";

export const SECTIONS = { analyse: "Analyse", lab: "Lab", learn: "Learn", manual: "Manual" };
export type Section = keyof typeof SECTIONS;

/** The address after `#`, which a browser never sends to a server: a section, then that section's own `/path` or `?settings`. */
export const route = signal(location.hash.slice(1));

export const section = computed<Section>(() => {
  const name = route.value.split(/[/?]/)[0] ?? "";
  return Object.hasOwn(SECTIONS, name) ? (name as Section) : "analyse";
});

/** Where each section was left, so that it is found the same way. */
export const lastRoutes = signal<Partial<Record<Section, string>>>({});
export const lastScrolls: Partial<Record<Section, number>> = {};

effect(() => {
  lastRoutes.value = { ...lastRoutes.peek(), [section.value]: route.value };
});

addEventListener("hashchange", () => {
  lastScrolls[section.peek()] = scrollY;
  route.value = location.hash.slice(1);
});
