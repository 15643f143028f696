/** Links the second part of the WebAssembly module into a thread that first calls it. See `split.mjs`. */

type Glue = {
  address: URL;
  /** The exports of this thread's instance of the first part. */
  exports: () => WebAssembly.Exports;
  keep: (bytes: Uint8Array) => void;
  kept: () => Uint8Array<ArrayBuffer> | undefined;
};

export type Deferred = { placeholders: object; prefetch: () => Promise<void> };

export function deferred({ address, exports, keep, kept }: Glue): Deferred {
  // Rust is in the middle of a call and cannot wait for a promise. This blocks only a worker.
  function fetchNow() {
    const request = new XMLHttpRequest();
    request.open("GET", address, false);
    request.responseType = "arraybuffer";
    request.send();
    if (request.status !== 200) throw new DOMException(request.statusText, "NetworkError");
    const bytes = new Uint8Array(request.response);
    keep(bytes);
    return bytes;
  }

  /** Linking puts the real functions in the table, in the places that name their placeholders. */
  function link(): WebAssembly.Table {
    const module = new WebAssembly.Module(kept() ?? fetchNow());
    const table = WebAssembly.Module.imports(module).find(({ kind }) => kind === "table");
    // Threads may do this at once, as each writes the same bytes. See `tables.mjs`.
    const memory = new Uint8Array((exports().memory as WebAssembly.Memory).buffer);
    for (const section of WebAssembly.Module.customSections(module, "table"))
      memory.set(new Uint8Array(section, 4), new DataView(section).getUint32(0, true));
    new WebAssembly.Instance(module, { primary: exports() });
    return exports()[table?.name ?? ""] as WebAssembly.Table;
  }

  const placeholder =
    (_: object, place: string) =>
    (...parameters: unknown[]) =>
      link().get(Number(place))(...parameters);

  return {
    placeholders: new Proxy({}, { get: placeholder }),
    async prefetch() {
      if (kept()) return;
      const response = await fetch(address);
      if (response.status === 200) keep(new Uint8Array(await response.arrayBuffer()));
    },
  };
}
