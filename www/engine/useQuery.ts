import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cancelled } from "./client";

export type Query<T> = { value: T | undefined; error: string | undefined; pending: boolean };

/**
 * The answer to `ask`, asked again when `inputs` change. The last answer stays until the next arrives.
 * While one question is with the worker only the newest waits, so a dragged slider builds no backlog.
 * An answer that a newer question has overtaken is dropped, unless `live`: then figures move during the drag.
 */
export function useQuery<T>(ask: () => Promise<T>, inputs: unknown[], { live = false } = {}): Query<T> {
  const [state, setState] = useState<Query<T>>({ value: undefined, error: undefined, pending: true });
  const previous = useRef<Promise<void>>(Promise.resolve());
  // Not `useEffect`, which waits for the next frame.
  useLayoutEffect(() => {
    let current = true;
    setState((last) => (last.pending ? last : { ...last, pending: true }));
    previous.current = previous.current.then(async () => {
      if (!current) return;
      try {
        const value = await ask();
        if (current || live) setState({ value, error: undefined, pending: !current });
      } catch (error) {
        const message =
          error instanceof Cancelled ? "Cancelled." : error instanceof Error ? error.message : String(error);
        if (current) setState({ value: undefined, error: message, pending: false });
      }
    });
    return () => {
      current = false;
    };
  }, inputs);
  return state;
}
