import { computed, signal } from "@preact/signals";

export const SECTIONS = { analyse: "Analyse", lab: "Lab", learn: "Learn" };
export type Section = keyof typeof SECTIONS;

/** The address after `#`, which a browser never sends to a server: a section, then that section's own `/path` or `?settings`. */
export const route = signal(location.hash.slice(1));

addEventListener("hashchange", () => {
  route.value = location.hash.slice(1);
});

export const section = computed<Section>(() => {
  const name = route.value.split(/[/?]/)[0] ?? "";
  return Object.hasOwn(SECTIONS, name) ? (name as Section) : "analyse";
});
