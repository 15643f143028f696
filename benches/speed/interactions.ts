export async function timeInteractions() {}
