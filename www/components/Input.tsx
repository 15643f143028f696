import type { ComponentProps } from "preact";
import { useState } from "preact/hooks";

type Props = Omit<ComponentProps<"input">, "value" | "onChange" | "onInput" | "onBlur"> & {
  value: string | number;
  /** Called when the user leaves the box or presses Enter. */
  onCommit: (input: HTMLInputElement) => void;
};

/** A box that keeps what is being typed in it, however often the page is redrawn meanwhile. */
export function Input({ value, onCommit, ...rest }: Props) {
  const [typed, setTyped] = useState<string | null>(null);
  return (
    <input
      {...(rest as object)}
      value={typed ?? value}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      onChange={({ currentTarget }) => {
        onCommit(currentTarget);
        setTyped(null);
      }}
      onBlur={() => setTyped(null)}
    />
  );
}
