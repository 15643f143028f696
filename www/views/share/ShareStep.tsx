export function ShareStep() {
  return null;
}
