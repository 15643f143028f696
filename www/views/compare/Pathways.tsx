export function Pathways() {
  return null;
}
