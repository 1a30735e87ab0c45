import { retryingReads, SlipwayError } from '@slipway/errors';
import { observeCloudCall } from '@slipway/telemetry';
import { classifyAwsError } from './classify.js';

/** One request. Each page of a list, and each retry, is a call of its own. */
export interface AwsCall {
  /** The service's prefix in IAM policies, such as `elasticfilesystem`. */
  readonly service: string;
  /** Such as `CreateVpc`. */
  readonly action: string;
  readonly write: boolean;
  readonly region: string;
  /** The account of the assumed role. For the process's own identity it is known only in calls to EC2. */
  readonly account: string;
}

export interface CallOptions {
  /** How long one request may take. Defaults to 30 seconds. */
  readonly deadlineMs?: number;
  /** Wraps every request, for rate budgets. `send` fails with classified errors. */
  readonly around?: <T>(call: AwsCall, send: () => Promise<T>) => Promise<T>;
}

export const DEFAULT_DEADLINE_MS = 30_000;

export function isWrite(action: string): boolean {
  return !/^(Describe|Get|List|Validate|AssumeRole$)/.test(action);
}

export function performCall<T>(call: AwsCall, send: () => Promise<T>, options: CallOptions): Promise<T> {
  const { deadlineMs = DEFAULT_DEADLINE_MS, around } = options;
  const observed = (): Promise<T> =>
    observeCloudCall({ cloud: 'aws', ...call }, () => sendWithin(deadlineMs, call, send));
  return retryingReads(call, () => (around ? around(call, observed) : observed()));
}

/** The SDK's own timeout ends with the answer's headers, and does not cover fetching credentials. */
async function sendWithin<T>(deadlineMs: number, call: AwsCall, send: () => Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      const message = `${call.service}:${call.action}: AWS did not answer in time`;
      reject(new SlipwayError('Unavailable', message, { reason: 'CloudUnreachable' }));
    }, deadlineMs);
  });
  try {
    return await Promise.race([send(), expiry]);
  } catch (error) {
    throw classifyAwsError(error, call);
  } finally {
    clearTimeout(timer);
  }
}
