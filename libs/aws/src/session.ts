import { createRequire } from 'node:module';
import type { AutoScaling } from '@aws-sdk/client-auto-scaling';
import type { CloudFormation } from '@aws-sdk/client-cloudformation';
import type { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import type { EC2 } from '@aws-sdk/client-ec2';
import type { EFS } from '@aws-sdk/client-efs';
import type { EKS } from '@aws-sdk/client-eks';
import type { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import type { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { EventBridge } from '@aws-sdk/client-eventbridge';
import type { IAM } from '@aws-sdk/client-iam';
import type { ServiceQuotas } from '@aws-sdk/client-service-quotas';
import type { SQS } from '@aws-sdk/client-sqs';
import type { SSM } from '@aws-sdk/client-ssm';
import type { STS } from '@aws-sdk/client-sts';
import { lazy } from '@slipway/controller';
import type { InitializeMiddleware } from '@smithy/types';
import { parseArn, partitionOf, roleArn } from './arn.js';
import { type CallOptions, DEFAULT_DEADLINE_MS, isWrite, performCall } from './call.js';
import { CatalogueReads } from './catalogue-reads.js';
import {
  assumedRoleCredentials,
  type CredentialSource,
  processCredentials,
  proxyAgents,
} from './credentials.js';
import { PlanReads } from './plan-reads.js';

// An import would first search the SDK's megabytes for the names that it exports, which takes as long as loading it.
const require = createRequire(import.meta.url);

interface SdkClient {
  readonly middlewareStack: {
    add(
      middleware: InitializeMiddleware<object, object>,
      options: { step: 'initialize'; priority: 'high' },
    ): void;
  };
  destroy(): void;
}

/** One identity in one region. Each SDK loads when it is first used, and fails with classified errors. */
export class AwsSession {
  private readonly clients: SdkClient[] = [];
  private readonly catalogues = new CatalogueReads();
  private readonly planReads = new PlanReads();

  constructor(
    readonly region: string,
    readonly credentials: CredentialSource,
    /** Undefined for the process's own identity. */
    readonly roleArn: string | undefined,
    private readonly options: CallOptions,
  ) {}

  get partition(): string {
    return partitionOf(this.region).name;
  }

  readonly ec2 = this.client('ec2', () => (require('@aws-sdk/client-ec2') as { EC2: typeof EC2 }).EC2);
  readonly eks = this.client('eks', () => (require('@aws-sdk/client-eks') as { EKS: typeof EKS }).EKS);
  readonly efs = this.client(
    'elasticfilesystem',
    () => (require('@aws-sdk/client-efs') as { EFS: typeof EFS }).EFS,
  );
  readonly iam = this.client('iam', () => (require('@aws-sdk/client-iam') as { IAM: typeof IAM }).IAM);
  readonly sts = this.client('sts', () => (require('@aws-sdk/client-sts') as { STS: typeof STS }).STS);
  readonly ssm = this.client('ssm', () => (require('@aws-sdk/client-ssm') as { SSM: typeof SSM }).SSM);
  readonly sqs = this.client('sqs', () => (require('@aws-sdk/client-sqs') as { SQS: typeof SQS }).SQS);
  readonly eventBridge = this.client(
    'events',
    () => (require('@aws-sdk/client-eventbridge') as { EventBridge: typeof EventBridge }).EventBridge,
  );
  readonly logs = this.client(
    'logs',
    () =>
      (require('@aws-sdk/client-cloudwatch-logs') as { CloudWatchLogs: typeof CloudWatchLogs })
        .CloudWatchLogs,
  );
  readonly cloudFormation = this.client(
    'cloudformation',
    () =>
      (require('@aws-sdk/client-cloudformation') as { CloudFormation: typeof CloudFormation }).CloudFormation,
  );
  readonly autoScaling = this.client(
    'autoscaling',
    () => (require('@aws-sdk/client-auto-scaling') as { AutoScaling: typeof AutoScaling }).AutoScaling,
  );
  readonly elb = this.client(
    'elasticloadbalancing',
    () =>
      (
        require('@aws-sdk/client-elastic-load-balancing') as {
          ElasticLoadBalancing: typeof ElasticLoadBalancing;
        }
      ).ElasticLoadBalancing,
  );
  readonly elbv2 = this.client(
    'elasticloadbalancing',
    () =>
      (
        require('@aws-sdk/client-elastic-load-balancing-v2') as {
          ElasticLoadBalancingV2: typeof ElasticLoadBalancingV2;
        }
      ).ElasticLoadBalancingV2,
  );
  readonly serviceQuotas = this.client(
    'servicequotas',
    () =>
      (require('@aws-sdk/client-service-quotas') as { ServiceQuotas: typeof ServiceQuotas }).ServiceQuotas,
  );

  /** Who makes the calls. AWS is asked once. */
  readonly identity = lazy(async (): Promise<{ account: string; arn: string }> => {
    const { Account: account = '', Arn: arn = '' } = await (await this.sts()).getCallerIdentity({});
    return { account, arn };
  });

  close(): void {
    for (const client of this.clients) client.destroy();
  }

  private client<C extends { middlewareStack: unknown; destroy(): void }>(
    service: string,
    load: () => new (config: object) => C,
  ): () => Promise<C> {
    return lazy(async () => {
      const { region, credentials, options } = this;
      // EC2's rate is the account's, which the process's own identity may share with a role.
      const asksForAccount = service === 'ec2' && !this.roleArn && options.around;
      const account = asksForAccount
        ? (await this.identity()).account
        : (parseArn(this.roleArn ?? '')?.account ?? '');
      const requestTimeout = options.deadlineMs ?? DEFAULT_DEADLINE_MS;
      const client = new (load())({
        region,
        credentials,
        maxAttempts: 1,
        // Naming a mode keeps the SDK from asking the instance metadata service where it runs.
        defaultsMode: 'standard',
        requestHandler: {
          ...proxyAgents(),
          requestTimeout,
          connectionTimeout: requestTimeout,
          throwOnRequestTimeout: true,
        },
      });
      const common = client as SdkClient;
      common.middlewareStack.add(
        (next, { clientName, commandName = '' }) =>
          (request) => {
            const action = commandName.replace(/Command$/, '');
            const call = { service, action, write: isWrite(action), region, account };
            const send = (): ReturnType<typeof next> => performCall(call, () => next(request), options);
            if (call.write) return send();
            return this.catalogues.through(action, request.input, () =>
              this.planReads.through([clientName, action, request.input], send),
            );
          },
        { step: 'initialize', priority: 'high' },
      );
      this.clients.push(common);
      return client;
    });
  }
}

/** The AWS part of a credentials profile. An empty string means not set. */
export interface AwsRoles {
  readonly roleArn?: string;
  readonly externalId?: string;
  readonly peeringRoleName?: string;
  readonly nodePoolRoleArn?: string;
}

/** A service's way into AWS. Sessions are shared, so asking for one on every pass costs nothing. */
export class AwsSessions {
  private readonly sessions = new Map<string, AwsSession>();
  private readonly ownCredentials = processCredentials();

  constructor(private readonly options: CallOptions = {}) {}

  /** The profile's role for resource calls, or else the process's own identity. */
  session(roles: AwsRoles | undefined, region: string): AwsSession {
    return this.sessionAs(roles?.roleArn, roles?.externalId, region);
  }

  nodePoolSession(roles: AwsRoles | undefined, region: string): AwsSession {
    if (!roles?.nodePoolRoleArn) return this.session(roles, region);
    return this.sessionAs(roles.nodePoolRoleArn, roles.externalId, region);
  }

  /** The profile's peering role in `account`. Without one it is `session`, whatever account that is in. */
  peeringSession(roles: AwsRoles | undefined, account: string, region: string): AwsSession {
    if (!roles?.peeringRoleName) return this.session(roles, region);
    return this.sessionAs(roleArn(region, account, roles.peeringRoleName), roles.externalId, region);
  }

  close(): void {
    for (const session of this.sessions.values()) session.close();
    this.sessions.clear();
  }

  private sessionAs(role = '', externalId = '', region: string): AwsSession {
    const key = JSON.stringify([region, role, role && externalId]);
    let session = this.sessions.get(key);
    if (!session) {
      const credentials = role
        ? assumedRoleCredentials(this.session(undefined, region).sts, role, externalId || undefined)
        : this.ownCredentials;
      session = new AwsSession(region, credentials, role || undefined, this.options);
      this.sessions.set(key, session);
    }
    return session;
  }
}
