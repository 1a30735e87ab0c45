import { type Agent, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { messageOf, SlipwayError, systemCodeOf } from '@slipway/errors';
import { agentsWith } from '@slipway/proxy';
import { classifyGcpFailure, failureOfAnswer } from './classify.js';
import type { GcpSettings } from './settings.js';

export interface HttpRequest {
  readonly url: string;
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

interface HttpAnswer {
  readonly status: number;
  readonly body: string;
}

export const DEFAULT_TIMEOUT_MS = 60_000;

// The options are those of Node's own agent.
const agentFor = agentsWith({ keepAlive: true, timeout: 5000 });
/** With an agent, Google's library leaves the choice of a proxy to it. */
export const agent = ({ protocol }: URL): Agent => agentFor(protocol);

/** Sends a request exactly once, and returns the body of a successful answer. It follows no redirect. */
export async function sendOnce(settings: GcpSettings, request: HttpRequest): Promise<string> {
  const { origin, pathname, search } = new URL(request.url);
  const url = new URL(pathname + search, settings.endpoint ?? origin);
  const { status, body } = await exchange(url, request, settings.timeoutMs ?? DEFAULT_TIMEOUT_MS).catch(
    (error: unknown) => {
      if (error instanceof SlipwayError && error.kind === 'DeadlineExceeded') throw error;
      // An error may quote the request's headers, so it is not kept as the cause.
      const ofProxy = /the proxy at .*|\w+_proxy: .*/i.exec(messageOf(error))?.[0];
      const message =
        ofProxy ?? `the connection to ${url.host} failed (${systemCodeOf(error) ?? 'no answer'})`;
      throw new SlipwayError('Unavailable', message, { reason: 'ConnectionFailed' });
    },
  );
  if (status >= 300) throw classifyGcpFailure(failureOfAnswer(status, body));
  return body;
}

/** The deadline covers dialling and the whole body. */
function exchange(
  url: URL,
  { method, headers, body = '' }: HttpRequest,
  timeoutMs: number,
): Promise<HttpAnswer> {
  let deadline: NodeJS.Timeout | undefined;
  return new Promise<HttpAnswer>((resolve, reject) => {
    const length = method === 'GET' ? {} : { 'content-length': Buffer.byteLength(body) };
    const options = {
      method,
      headers: { 'user-agent': 'slipway', ...headers, ...length },
      agent: agent(url),
    };
    const outgoing = (url.protocol === 'http:' ? httpRequest : httpsRequest)(url, options, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
      response.on('end', () =>
        resolve({ status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() }),
      );
    });
    deadline = setTimeout(() => {
      reject(new SlipwayError('DeadlineExceeded', `no answer within ${timeoutMs} ms`));
      outgoing.destroy();
    }, timeoutMs);
    outgoing.on('error', reject).end(body || undefined);
  }).finally(() => clearTimeout(deadline));
}

export function parseAnswer(body: string): unknown {
  try {
    return JSON.parse(body || '{}');
  } catch {
    throw new SlipwayError('Unavailable', 'the answer was not JSON', { reason: 'ServerError' });
  }
}
