import { useState } from "preact/hooks";
import { route } from "../../state/route";
import { writeAddress } from "./link";

export function CopyLink() {
  const [tried, setTried] = useState<{ route: string; copied: boolean } | null>(null);
  async function copy() {
    const address = writeAddress();
    // Browsers withhold the clipboard on plain HTTP, and wherever the user has said so.
    const copied = await navigator.clipboard?.writeText(address).then(
      () => true,
      () => false,
    );
    setTried({ route: route.value, copied });
  }
  return (
    <>
      <button type="button" class="quiet" onClick={copy}>
        Copy link
      </button>
      <span class="help" role="status">
        {tried?.route === route.value &&
          `${tried.copied ? "Copied." : "Copy the link from the address bar."} It holds these settings, and no data.`}
      </span>
    </>
  );
}
