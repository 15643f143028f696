export function OpenProject() {
  return null;
}
