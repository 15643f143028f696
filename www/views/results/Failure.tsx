import { Message } from "../../components/Message";
import { sentence } from "../../state/problem";

export const Failure = ({ error }: { error: string | undefined }) =>
  error ? <Message tone="error">{sentence(error)}</Message> : null;
