import { useState } from "preact/hooks";
import { attempt } from "../../state/problem";
import { route } from "../../state/route";
import { writeAddress } from "./link";

export function CopyLink() {
  const [copied, setCopied] = useState<string | null>(null);
  const copy = async () => {
    await navigator.clipboard.writeText(writeAddress());
    setCopied(route.value);
  };
  return (
    <>
      <button type="button" class="quiet" onClick={() => attempt(copy)}>
        Copy link
      </button>
      <span class="help" role="status">
        {copied === route.value && "Copied. It holds these settings, and no data."}
      </span>
    </>
  );
}
