/**
 * Moves the tables of old text encodings, an eighth of the first download, to the second part of the program.
 * They are read only once a file has shown a byte beyond ASCII. The first thing done with such a byte is to decode it,
 * and the decoders are in the second part, whose linking puts the tables back (`deferred.ts`).
 */

const MOVED = /\.rodata\.\w*(encoding_rs|chardetng)4data/;
const DATA_SECTION = 11;

/** The address and size of each piece of data in a linker's map whose line matches. */
const pieces = (map, pattern) =>
  map
    .split("\n")
    .filter((line) => pattern.test(line))
    .map((line) => line.trim().split(/\s+/))
    .map(([address, , size]) => ({ address: Number.parseInt(address, 16), size: Number.parseInt(size, 16) }));

/** The module's passive data segment of this size, as a view of its bytes. */
function segment(module, size) {
  let at = 8;
  function number() {
    for (let [value, scale] = [0, 1]; ; scale *= 128) {
      value += (module[at] & 127) * scale;
      if (module[at++] < 128) return value;
    }
  }
  const skip = (length) => (at += length);
  while (module[at++] !== DATA_SECTION) skip(number());
  number();
  for (let left = number(); left > 0 && number() === 1; left--) {
    const length = number();
    if (length === size) return module.subarray(at, at + length);
    skip(length);
  }
  throw new Error("the linker's map is not of this module");
}

/** A number in five bytes of LEB128, which WebAssembly accepts whatever its size. */
const padded = (value) =>
  [0, 7, 14, 21, 28].map((shift) => ((value >> shift) & 127) | (shift < 28 ? 128 : 0));

/** Blanks the tables in `module`, and returns them as custom sections: each an address, and the bytes for it. */
export function takeTables(module, map) {
  const [constants] = pieces(map, / \.rodata$/);
  const data = segment(module, constants.size);
  const sections = pieces(map, MOVED).map(({ address, size }) => {
    const table = data.subarray(address - constants.address, address - constants.address + size);
    const content = Buffer.concat([
      Buffer.from("\x05table"),
      Buffer.from(Uint32Array.of(address).buffer),
      table,
    ]);
    table.fill(0);
    return Buffer.concat([Buffer.from([0, ...padded(content.length)]), content]);
  });
  return Buffer.concat(sections);
}
