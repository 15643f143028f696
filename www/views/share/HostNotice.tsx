import { Message } from "../../components/Message";
import { blocked, canIsolate, takeUpdate, update } from "../../offline/client";
import { files } from "../../state/files";
import { wouldLoseWork } from "../../state/project";

export function HostNotice() {
  return (
    <>
      {!crossOriginIsolated && (
        <Message tone="info">
          <p>
            cellsift is running on one thread, because this site does not send the headers that threads need.
            The results are the same; they take longer.
          </p>
          {canIsolate.value && <Reload label="Reload to use all cores" onClick={() => location.reload()} />}
        </Message>
      )}
      {update.value && (
        <Message tone="info">
          <p role="status">
            {blocked.value
              ? "Close the other cellsift tabs first: they are still using this version."
              : "A new version of cellsift is ready. It starts once all cellsift tabs have been closed."}
          </p>
          <Reload label="Reload with the new version" onClick={takeUpdate} />
        </Message>
      )}
    </>
  );
}

function Reload({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <div class="row">
      <button type="button" class="small" disabled={wouldLoseWork.value} onClick={onClick}>
        {label}
      </button>
      {files.value.length > 0 && (
        <span class="help">
          {wouldLoseWork.value ? "Save your project first: reloading" : "Reloading"} closes what is loaded.
        </span>
      )}
    </div>
  );
}
