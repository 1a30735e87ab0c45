import { ReadCache } from '@slipway/controller';
import { hasReason, wrap } from '@slipway/errors';
import { authorizationHeaders, type Credentials } from './credentials.js';
import { type HttpRequest, parseAnswer, sendOnce } from './http.js';
import { type OperationRef, segment } from './names.js';
import { callSdk, type SdkAnswer, type SdkClientName, serviceOfClient } from './sdk.js';
import type { GcpSettings } from './settings.js';

/** One request. Each page of a list is a call of its own. */
export interface GcpCall {
  /** The API, by the first label of its host name. */
  readonly service: string;
  /** Such as `networks.insert`. */
  readonly action: string;
  readonly write: boolean;
  readonly project: string;
}

/** Wraps every call, for tracing, metrics and rate limits. `run` fails with classified errors. */
export type AroundGcpCall = <T>(call: GcpCall, run: () => Promise<T>) => Promise<T>;

export interface RestOptions {
  /** Defaults to POST for a request with a body, and else to GET. */
  readonly method?: HttpRequest['method'];
  /** Defaults to true for every method but GET. */
  readonly write?: boolean;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
}

/** These APIs must be on in the project that a call is billed to, which by default is the identity's own. */
const BILLED_TO_CALLER = ['servicenetworking', 'cloudresourcemanager', 'iam'];
const CATALOGUE_MS = 10 * 60_000;
const mayNotBill = hasReason('UserProjectDenied');

/** Makes calls with one identity in one project. */
export class Session {
  /** What Google offers, which no call of ours changes. */
  readonly catalogues = new ReadCache(CATALOGUE_MS);
  /** Reads of the whole project, which the checks that run at the same time share. */
  readonly underWay = new ReadCache();

  constructor(
    private readonly settings: GcpSettings,
    readonly credentials: Credentials,
    private readonly around: AroundGcpCall,
  ) {}

  async project(): Promise<string> {
    return segment(this.settings.project ?? (await this.credentials.project()));
  }

  inProject(project: string): Session {
    return new Session({ ...this.settings, project }, this.credentials, this.around);
  }

  /** Calls an API for which Slipway has no SDK. */
  rest<T>(service: string, action: string, path: string, options: RestOptions = {}): Promise<T> {
    const { query = {}, body, method = body ? 'POST' : 'GET', write = method !== 'GET' } = options;
    const url = new URL(`https://${service}.googleapis.com/${path}`);
    for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);
    const headers = { 'content-type': 'application/json' };
    const request = { url: url.href, method, headers, body: body && JSON.stringify(body) };
    const send = BILLED_TO_CALLER.includes(service) ? this.sendBilled : this.send;
    return this.perform({ service, action, write }, async () => parseAnswer(await send(request)) as T);
  }

  /** As `rest`, for a write that answers with an operation. */
  async start(service: string, action: string, path: string, options: RestOptions): Promise<OperationRef> {
    return `${service}:${(await this.rest<{ name: string }>(service, action, path, options)).name}`;
  }

  sdk<T>(client: SdkClientName, method: string, action: string, request: object): Promise<SdkAnswer<T>> {
    const call = {
      service: serviceOfClient(client),
      action,
      write: !/^(get|list|batchGet|fetch)/.test(method),
    };
    return this.perform(call, () => callSdk(this.send, client, method, request) as Promise<SdkAnswer<T>>);
  }

  private readonly send = async (request: HttpRequest): Promise<string> => {
    const headers = { ...authorizationHeaders(await this.credentials.token()), ...request.headers };
    return sendOnce(this.settings, { ...request, headers });
  };

  /** Bills the session's project, where Slipway has enabled the APIs. An identity that may not is billed itself. */
  private readonly sendBilled = async (request: HttpRequest): Promise<string> => {
    const headers = { ...request.headers, 'x-goog-user-project': await this.project() };
    try {
      return await this.send({ ...request, headers });
    } catch (error) {
      if (mayNotBill(error)) return this.send(request);
      throw error;
    }
  };

  private async perform<T>(call: Omit<GcpCall, 'project'>, run: () => Promise<T>): Promise<T> {
    const project = await this.project();
    // Renewing a token is a call too, and must not wait for the hook from inside it.
    await this.credentials.token();
    return this.around({ ...call, project }, () =>
      run().catch((error: unknown) => Promise.reject(wrap(error, `${call.service} ${call.action}`))),
    );
  }
}

/** Every item in a list's `field`. An empty page is not the end; only a missing token is. */
export async function allPages<T>(
  field: string,
  fetchPage: (pageToken?: string) => Promise<unknown>,
): Promise<T[]> {
  const items: T[] = [];
  let pageToken: string | undefined;
  do {
    const page = (await fetchPage(pageToken)) as Record<string, T[] | undefined> & { nextPageToken?: string };
    items.push(...(page[field] ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}
