import { setMaxListeners } from 'node:events';
import { create, type Message } from '@bufbuild/protobuf';
import { actingAs, type Resource, VerdictSchema, withFields } from '@slipway/api';
import { invalidFields, SlipwayError, toSlipwayError, unavailable } from '@slipway/errors';
import { verdictOf } from '@slipway/model';
import { validateMessage } from '@slipway/model/validation';
import { inSpan, type Logger, timer } from '@slipway/telemetry';
import { type Call, CALLER_HEADER, decodeCaller, type Route } from './routes.js';

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const recordCall = timer('slipway_rpc_seconds', 'RPCs served, by method and outcome');

/** Resolves when the caller is ready for more, or `ended` aborts. */
export type Send = (message: Message, ended: AbortSignal) => Promise<void>;

/** What happens to every call on either port: tracing, the guard, validation, the handler, error mapping. */
export class Pipeline {
  private readonly closing = new AbortController();

  constructor(
    private readonly log: Logger,
    private readonly guard: Guard,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  unary(route: Route, read: () => Message, call: Call): Promise<Message> {
    return this.observed(route, read, call, async ({ request, viewable }) => {
      const answer = await (this.begin(route, request, { ...call, viewable }) as Promise<object>);
      return responseOf(route, answer);
    }) as Promise<Message>;
  }

  async stream(route: Route, read: () => Message, call: Call, send: Send): Promise<void> {
    await this.observed(route, read, call, async ({ request, viewable, expiresAt = Infinity }) => {
      const ended = new AbortController();
      const end = (): void => ended.abort();
      const causes = [call.signal, this.closing.signal];
      for (const signal of causes) signal.addEventListener('abort', end);
      if (causes.some(({ aborted }) => aborted)) end();
      const expiry =
        expiresAt === Infinity
          ? undefined
          : setTimeout(end, Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS));
      try {
        const answers = this.begin(route, request, {
          ...call,
          viewable,
          signal: ended.signal,
        }) as AsyncIterable<object>;
        for await (const answer of answers) {
          if (ended.signal.aborted) break;
          await send(responseOf(route, answer), ended.signal);
        }
      } catch (error) {
        if (!ended.signal.aborted) throw error;
      } finally {
        clearTimeout(expiry);
        for (const signal of causes) signal.removeEventListener('abort', end);
      }
      if (this.closing.signal.aborted)
        throw unavailable('ShuttingDown', 'the service is shutting down; resume the stream');
      if (ended.signal.aborted && !call.signal.aborted) throw credentialsExpired();
      return undefined;
    });
  }

  /** Ends the streams, which would otherwise hold a graceful shutdown up for ever. */
  close(): void {
    this.closing.abort();
  }

  private begin(route: Route, request: Message, call: Call): ReturnType<Route['handle']> {
    const violations = route.validatesItself ? [] : validateMessage(route.method.input, request);
    if (violations.length > 0) throw invalidFields(violations);
    return route.handle(request, call);
  }

  private observed(
    route: Route,
    read: () => Message,
    call: Call,
    work: (admitted: Admitted) => Promise<Message | undefined>,
  ): Promise<Message | undefined> {
    const { method } = route;
    const startedAt = performance.now();
    const attributes = { 'rpc.service': method.parent.typeName, 'rpc.method': method.name };
    const options = { kind: 'server', attributes, parent: call.header('traceparent') ?? null } as const;
    return inSpan(`${method.parent.typeName}/${method.name}`, options, async () => {
      let code = 'Ok';
      try {
        return await this.guard(route, call, read, (admitted) =>
          actingAs(admitted.caller, () => work(admitted)),
        );
      } catch (err) {
        const error = toSlipwayError(err);
        code = error.kind;
        if (error.kind === 'Internal') this.log.error({ err, method: method.name }, 'a call failed');
        throw error;
      } finally {
        this.log.debug({ method: method.name, code }, 'served a call');
        if (method.methodKind === 'unary') recordCall(startedAt, { method: method.name, code });
      }
    });
  }
}

/** The parts of an answer that may be resources: itself, a page's items, or a watch event's resource. */
interface Answer extends Partial<Pick<Resource, 'spec' | 'status'>> {
  readonly items?: Answer[];
  readonly resource?: Answer;
}

type Judged = Resource['status'] & { verdict?: Message };

function responseOf({ method }: Route, answer: object): Message {
  return create(method.output, withVerdicts(answer) as never);
}

/** Verdicts are added to copies, on the way out, so that none is ever stored. */
function withVerdicts(answer: Answer): object {
  const { items, resource, spec, status } = answer;
  if (items) return { ...answer, items: items.map(withVerdicts) };
  if (resource) return { ...answer, resource: withVerdicts(resource) };
  if (!spec || !status) return answer;
  const verdict = create(VerdictSchema, verdictOf(answer as Resource));
  return withFields(answer as Resource, { status: withFields<Judged>(status, { verdict }) });
}

function credentialsExpired(): SlipwayError {
  const message = 'the credentials that opened this stream have expired; resume it with fresh ones';
  return new SlipwayError('Unauthenticated', message, { reason: 'CredentialsExpired' });
}

/** A call that may go ahead. */
export interface Admitted extends Pick<Call, 'viewable'> {
  readonly request: Message;
  /** Who the history names. */
  readonly caller: string;
  /** When the caller's credentials run out, in milliseconds since the epoch. */
  readonly expiresAt?: number;
}

/** Stands between every call and its handler. `read` decodes the request, and `run` answers it. */
export type Guard = (
  route: Route,
  call: Call,
  read: () => Message,
  run: (admitted: Admitted) => Promise<Message | undefined>,
) => Promise<Message | undefined>;

/** Lets everyone in, under the name that they give. */
export const admitAll: Guard = (_, call, read, run) =>
  run({ request: read(), caller: namedCaller(call) ?? 'anonymous' });

/** The caller on whose behalf this call claims to be made. */
export function namedCaller(call: Call): string | undefined {
  const header = call.header(CALLER_HEADER);
  return header ? decodeCaller(header) : undefined;
}
