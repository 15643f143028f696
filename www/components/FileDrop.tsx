import { useId } from "preact/hooks";

type Props = { label: string; help: string; loaded?: string | undefined; onFiles: (files: File[]) => void };

export function FileDrop({ label, help, loaded, onFiles }: Props) {
  const id = useId();
  return (
    <div class={loaded ? "file-drop filled" : "file-drop"}>
      <label for={id}>{label}</label>
      <span class="help" id={`${id}-help`}>
        {help}
      </span>
      <span class="file-drop-state" id={`${id}-state`}>
        {loaded ? `✓ ${loaded}` : "Drop a file or browse"}
      </span>
      <input
        id={id}
        type="file"
        multiple
        title=""
        aria-describedby={`${id}-help ${id}-state`}
        onChange={({ currentTarget: input }) => {
          const files = [...(input.files ?? [])];
          // So that choosing the same file again, after mending it, is a change.
          input.value = "";
          if (files.length > 0) onFiles(files);
        }}
      />
    </div>
  );
}
