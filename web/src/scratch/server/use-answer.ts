import { useEffect, useState } from "preact/hooks";
import { call, RpcError, type Sent } from "./rpc";
import { epoch } from "./status";
import type { Method, Result } from "./types";

interface Answer<T> {
  /** The last good answer. It outlives an error, so that a pane need not flash with each key. */
  data?: T;
  error?: RpcError;
}

/**
 * The server's answer for these params, asked for again when they or the project change. Only the newest request
 * counts, so a slow old answer never replaces a newer one. With no params, nothing is asked.
 */
export function useAnswer<M extends Method>(method: M, params: Sent<M> | null, delay = 0) {
  const request = params && `${epoch.value} ${JSON.stringify(params)}`;
  const [answer, setAnswer] = useState<Answer<Result<M>> & { request?: string }>({});
  useEffect(() => {
    if (!params || !request) return setAnswer({});
    const controller = new AbortController();
    const send = async () => {
      try {
        const data = await call(method, params, { signal: controller.signal });
        if (!controller.signal.aborted) setAnswer({ data, request });
      } catch (error) {
        if (error instanceof RpcError && !controller.signal.aborted)
          setAnswer(({ data }) => ({ data, error, request }));
      }
    };
    const timer = setTimeout(send, delay);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [request]);
  return { data: answer.data, error: answer.error, pending: Boolean(request) && answer.request !== request };
}
