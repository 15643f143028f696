import { useState } from "preact/hooks";
import { Message } from "../../components/Message";
import { download } from "../../download";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { attempt, sentence } from "../../state/problem";
import { results } from "../../state/results";

export function Command() {
  const { value: command, error } = useQuery(() => engine().equivalentCommand(), [results.value]);
  const [copied, setCopied] = useState<string | null>(null);
  if (error) return <Message tone="error">{sentence(error)}</Message>;
  if (!command) return null;
  const { text, recipe, caveat } = command;
  const copy = () => attempt(() => navigator.clipboard.writeText(text).then(() => setCopied(text)));
  return (
    <>
      <p class="help">
        With the cellsift program installed, this repeats the analysis in the folder that holds your files.
        {recipe && " Some of your settings have no flag, so put recipe.json in that folder too."}
      </p>
      <pre class="well command">{text}</pre>
      {caveat && <Message tone="warning">{caveat}</Message>}
      <div class="row">
        {isSecureContext && (
          <button type="button" onClick={copy}>
            Copy the command
          </button>
        )}
        {recipe && (
          <button type="button" onClick={() => download("recipe.json", new Blob([recipe]))}>
            Save recipe.json
          </button>
        )}
        <span class="help" role="status">
          {copied === text && "Copied."}
        </span>
      </div>
    </>
  );
}
