/** What a worker needs before it can start: the WebAssembly module, and memory for it. */

const SILENCE_MS = 20_000;
const PAGES_A_GIGABYTE = 2 ** 14;
/** Enough for the module's own data and stack. */
const FIRST_PAGES = 64;
/** What is left once the program and its threads have theirs. */
const USABLE_SHARE = 0.93;

/** Tells how much has come, and gives up on a download that has stalled. */
export async function fetchProgram(tell: (stage: string) => void): Promise<WebAssembly.Module> {
  const stop = new AbortController();
  const wait = () => setTimeout(() => stop.abort(new Error("the download stalled")), SILENCE_MS);
  let timer = wait();
  try {
    const response = await fetch(new URL("../cellsift_bg.wasm", import.meta.url), { signal: stop.signal });
    if (!response.ok || !response.body) throw new Error(`the site answered ${response.status}`);
    const [counted, compiled] = response.body.tee();
    // Some hosts give the file another type, which compiling as it arrives would refuse.
    const typed = new Response(compiled, { headers: { "Content-Type": "application/wasm" } });
    const program = WebAssembly.compileStreaming(typed);
    program.catch(() => {});
    for (let [reader, size] = [counted.getReader(), 0]; ; ) {
      const { value } = await reader.read();
      if (!value) return program;
      clearTimeout(timer);
      timer = wait();
      size += value.length;
      tell(`Loading cellsift (${(size / 1e6).toFixed(1)} MB so far)`);
    }
  } finally {
    clearTimeout(timer);
  }
}

/** Shared memory must be reserved in full at the start, and some browsers grant less than the 4 GB there can be. */
export function reserveMemory(): { memory: WebAssembly.Memory; usable: number } {
  // iOS grants more than it can give, and then closes the tab.
  const most = /iPhone|iPad/.test(navigator.userAgent) ? 1 : 4;
  for (let gigabytes = most; ; gigabytes /= 2) {
    try {
      const limits = { initial: FIRST_PAGES, maximum: gigabytes * PAGES_A_GIGABYTE, shared: true };
      return { memory: new WebAssembly.Memory(limits), usable: USABLE_SHARE * gigabytes * 2 ** 30 };
    } catch (refusal) {
      if (gigabytes <= 0.25) throw refusal;
    }
  }
}
