import { Message } from "../../components/Message";

export function HostNotice() {
  if (crossOriginIsolated) return null;
  return (
    <Message tone="info">
      cellsift is running on one thread, because this site does not send the headers that threads need. The
      results are the same; they take longer.
    </Message>
  );
}
