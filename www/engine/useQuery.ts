import { useEffect, useRef, useState } from "preact/hooks";
import { Cancelled } from "./client";

export type Query<T> = { value: T | undefined; error: string | undefined; pending: boolean };

/**
 * The answer to `ask`, asked again when `inputs` change. The last answer stays until the next arrives.
 * While one question is with the worker only the newest waits, so a dragged slider builds no backlog.
 */
export function useQuery<T>(ask: () => Promise<T>, inputs: unknown[]): Query<T> {
  const [state, setState] = useState<Query<T>>({ value: undefined, error: undefined, pending: true });
  const previous = useRef<Promise<void>>(Promise.resolve());
  useEffect(() => {
    let current = true;
    setState((last) => (last.pending ? last : { ...last, pending: true }));
    previous.current = previous.current.then(async () => {
      if (!current) return;
      try {
        const value = await ask();
        if (current) setState({ value, error: undefined, pending: false });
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
