import { Disclosure } from "../../components/Disclosure";
import { Message } from "../../components/Message";
import { addFiles, type Refused } from "../../state/files";
import { attempt } from "../../state/problem";
import { FileChoicesForm } from "./FileChoicesForm";

export function RefusedFile({ file, choices, message }: Refused) {
  return (
    <Message tone="error" heading="Not read">
      <p>{message}</p>
      <Disclosure summary="Read it another way">
        <FileChoicesForm
          choices={choices}
          onChange={(corrected) => attempt(() => addFiles([file], corrected))}
        />
      </Disclosure>
    </Message>
  );
}
