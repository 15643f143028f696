import { sentence } from "../state/problem";
import { Message } from "./Message";

export const Failure = ({ error }: { error: string | undefined }) =>
  error ? <Message tone="error">{sentence(error)}</Message> : null;
