/** The signature, and the header chunk that every PNG file starts with. */
const HEAD = 33;
const INCHES_A_METRE = 39.3701;

function crc32(bytes: Uint8Array): number {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

/** A canvas states no resolution, and without one a journal's checks take an image for 72 dpi. */
export function withResolution(png: Blob, dpi: number): Blob {
  const chunk = new Uint8Array(21);
  const fields = new DataView(chunk.buffer);
  fields.setUint32(0, 9);
  chunk.set(new TextEncoder().encode("pHYs"), 4);
  for (const offset of [8, 12]) fields.setUint32(offset, Math.round(dpi * INCHES_A_METRE));
  fields.setUint8(16, 1);
  fields.setUint32(17, crc32(chunk.subarray(4, 17)));
  return new Blob([png.slice(0, HEAD), chunk, png.slice(HEAD)], { type: "image/png" });
}
