import { createRequire } from 'node:module';
import type * as Gax from 'google-gax';
import type { HttpRequest } from './http.js';

const COMPUTE_CLIENTS = [
  'Networks',
  'Subnetworks',
  'Routers',
  'GlobalAddresses',
  'Addresses',
  'Routes',
  'Instances',
  'Firewalls',
  'ForwardingRules',
  'RegionBackendServices',
  'NetworkEndpointGroups',
  'InstanceGroups',
  'InstanceGroupManagers',
  'Disks',
  'RegionDisks',
  'Projects',
  'Regions',
  'Zones',
  'MachineTypes',
  'AcceleratorTypes',
  'GlobalOperations',
  'RegionOperations',
  'ZoneOperations',
] as const;

const COMPUTE_PACKAGE = 'google.cloud.compute.v1';
const TYPE_REFERENCE = /(?<="(?:type|requestType|responseType)":")\w+/g;

type Protos = Gax.protobuf.INamespace;
type Definitions = NonNullable<Protos['nested']>;

export type SdkClientName = (typeof COMPUTE_CLIENTS)[number] | 'ClusterManager' | 'ServiceUsage';

/** The result, the request for the next page, and the whole answer of a list. */
export type SdkAnswer<T = unknown> = readonly [T, unknown, unknown];

type SdkClient = Partial<Record<string, (request: object, options: object) => Promise<SdkAnswer>>>;

type SdkFetchOptions = Pick<HttpRequest, 'method' | 'body'> & { readonly headers: Headers };

export function serviceOfClient(client: SdkClientName): 'compute' | 'container' | 'serviceusage' {
  if (client === 'ClusterManager') return 'container';
  return client === 'ServiceUsage' ? 'serviceusage' : 'compute';
}

type Send = (request: HttpRequest) => Promise<string>;

// All profiles share the clients, which hold no credentials. A header that never leaves the process leads
// each request back to its profile.
const SENDER_HEADER = 'x-slipway-sender';
const clients = new Map<SdkClientName, SdkClient>();
const senders = new Map<string, Send>();
let lastSender = 0;

const auth = {
  getClient: () => Promise.resolve({}),
  async fetch(url: string, { method, headers, body }: SdkFetchOptions): Promise<object> {
    const { [SENDER_HEADER]: sender = '', ...rest } = Object.fromEntries(headers);
    const send = senders.get(sender);
    if (!send) throw new Error('the SDK made a request outside a call');
    const answer = await send({ url, method, body, headers: rest });
    return { ok: true, status: 200, arrayBuffer: () => Promise.resolve(Buffer.from(decodable(answer))) };
  },
};

/** The SDK throws on a detail of a type that its protos lack, such as the ErrorInfo of a failed operation. */
function decodable(answer: string): string {
  if (!answer.includes('"@type"')) return answer || '{}';
  const withoutDetails = (key: string, value: unknown): unknown =>
    key === 'details' && Array.isArray(value) ? [] : value;
  return JSON.stringify(JSON.parse(answer, withoutDetails));
}

/**
 * Calls one of Google's clients on its REST transport, with `send` carrying the request. On its own
 * that transport ignores deadlines and drops the reason from Compute's errors.
 */
export async function callSdk(
  send: Send,
  name: SdkClientName,
  method: string,
  request: object,
): Promise<SdkAnswer> {
  const client = clients.get(name) ?? loadClient(name);
  clients.set(name, client);
  if (!client[method]) throw new Error(`${name}Client has no method ${method}`);
  const sender = String(++lastSender);
  // A failure goes around the SDK, which would build Google's error protos anew to look into each one.
  const failures: unknown[] = [];
  senders.set(sender, (outgoing) =>
    send(outgoing).catch((error: unknown) => {
      failures.push(error);
      return '';
    }),
  );
  try {
    const otherArgs = { headers: { [SENDER_HEADER]: [sender] } };
    const answer = await client[method](request, { retry: null, autoPaginate: false, otherArgs });
    if (failures.length > 0) throw failures[0];
    return answer;
  } catch (error) {
    throw failures[0] ?? error;
  } finally {
    senders.delete(sender);
  }
}

/** The packages that are not named like their service. */
const PACKAGES: Partial<Record<string, string>> = { serviceusage: 'service-usage' };
const require = createRequire(import.meta.url);

/** Each client is loaded from its own file: a package's index loads every client and doubles the memory. */
function loadClient(name: SdkClientName): SdkClient {
  const service = serviceOfClient(name);
  const file = name.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  const path = `@google-cloud/${PACKAGES[service] ?? service}/build/src/v1/${file}_client.js`;
  const exports = require(path) as Record<string, new (options: object, gax?: object) => SdkClient>;
  const Client = exports[`${name}Client`];
  if (!Client) throw new Error(`${path} does not export ${name}Client`);
  return new Client({ auth, fallback: true }, service === 'compute' ? gaxForCompute() : undefined);
}

let computeProtos: Gax.protobuf.Root | undefined;

/**
 * Left to itself, google-gax builds all 2,100 of Compute's types, which takes seconds, and hashes their
 * 11 MB again for each client. This one builds only what our clients use, once.
 */
function gaxForCompute(): object {
  const { fallback, protobuf } = require('google-gax') as typeof Gax;
  class GrpcClient extends fallback.GrpcClient {
    override loadProtoJSON(json: Protos): Gax.protobuf.Root {
      if (computeProtos) return computeProtos;
      const root = new protobuf.Root();
      root.define('google.protobuf', namespaceIn(json, 'google.protobuf'));
      root.define(COMPUTE_PACKAGE, usedByClients(namespaceIn(json, COMPUTE_PACKAGE)));
      return (computeProtos = root);
    }
  }
  return { fallback: { ...fallback, GrpcClient } };
}

function namespaceIn(json: Protos, name: string): Definitions {
  return (
    name.split('.').reduce<Protos | undefined>((scope, part) => scope?.nested?.[part], json)?.nested ?? {}
  );
}

/** The services of our clients, and every type that they lead to. */
function usedByClients(all: Definitions): Definitions {
  const used: Definitions = {};
  // Iterating over a set also visits what is added meanwhile.
  const names = new Set<string>(COMPUTE_CLIENTS);
  for (const name of names) {
    if (!all[name]) continue;
    used[name] = all[name];
    for (const [type] of JSON.stringify(all[name]).matchAll(TYPE_REFERENCE)) names.add(type);
  }
  return used;
}
