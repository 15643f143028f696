import { useLayoutEffect, useRef, useState } from "preact/hooks";

type Live<T> = { value?: T; error?: string };

/**
 * The answer to `ask`, asked again when `key` changes. Unlike `useQuery` it shows an answer even if a newer
 * question is waiting, so that figures move while a slider is dragged.
 */
export function useLive<T>(ask: () => Promise<T>, key: string): Live<T> {
  const [state, setState] = useState<Live<T>>({});
  const previous = useRef<Promise<void>>(Promise.resolve());
  useLayoutEffect(() => {
    let newest = true;
    previous.current = previous.current.then(async () => {
      if (!newest) return;
      const failure = (error: Error) => ({
        error: error.message || "Cancelled. Move a slider to try again.",
      });
      setState(await ask().then((value) => ({ value }), failure));
    });
    return () => {
      newest = false;
    };
  }, [key]);
  return state;
}
