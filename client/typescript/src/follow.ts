import type { Connection } from "./connection.js";
import type { Request, Response, ResponseOf } from "./calls.js";
import { subscribe, type Subscription } from "./subscription.js";

/** A read's answer, and then each that differs. */
export function follow<K extends Request["case"] & Response["case"], T>(
  connection: Connection,
  request: Request & { case: K },
  decode: (response: ResponseOf<K>) => T,
  signal: AbortSignal | undefined,
): Promise<Subscription<T>> {
  const take = (response: Response): T[] | undefined =>
    response.case === request.case ? [decode(response.value as ResponseOf<K>)] : undefined;
  return subscribe(
    connection,
    { call: { request, follow: true }, resume: () => ({}), take },
    signal,
  );
}
