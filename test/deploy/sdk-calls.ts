import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/examples.js';

/** The clients of an AwsSession: each one's package, and its prefix in IAM. */
const CLIENTS = {
  autoScaling: ['auto-scaling', 'autoscaling'],
  cloudFormation: ['cloudformation', 'cloudformation'],
  ec2: ['ec2', 'ec2'],
  efs: ['efs', 'elasticfilesystem'],
  eks: ['eks', 'eks'],
  elb: ['elastic-load-balancing', 'elasticloadbalancing'],
  elbv2: ['elastic-load-balancing-v2', 'elasticloadbalancing'],
  eventBridge: ['eventbridge', 'events'],
  iam: ['iam', 'iam'],
  logs: ['cloudwatch-logs', 'logs'],
  serviceQuotas: ['service-quotas', 'servicequotas'],
  sqs: ['sqs', 'sqs'],
  ssm: ['ssm', 'ssm'],
  sts: ['sts', 'sts'],
};

const require = createRequire(import.meta.url);

/** From the SDK's file names, which is far quicker than loading it. */
function actionsOf(client) {
  const manifest = require.resolve(`@aws-sdk/client-${CLIENTS[client][0]}/package.json`);
  return readdirSync(join(dirname(manifest), 'dist-types/commands')).map((file) =>
    file.replace('Command.d.ts', ''),
  );
}

export function sourcesOf(folder) {
  return readdirSync(join(ROOT, folder), { recursive: true })
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .map((file) => readFileSync(join(ROOT, folder, file), 'utf8'));
}

export function sessionClients() {
  const source = readFileSync(join(ROOT, 'libs/aws/src/session.ts'), 'utf8');
  const declared = [...source.matchAll(/readonly (\w+) = this\.client\(/g)].map(([, name]) => name);
  return { declared: declared.sort(), known: Object.keys(CLIENTS) };
}

/** Every `prefix:Action` that these sources can send. It throws where it cannot tell whose method a call is. */
export function sdkCallsIn(sources) {
  const clients = Object.keys(CLIENTS)
    .filter((client) => sources.some((source) => source.includes(`.${client}()`)))
    .map((client) => ({ client, prefix: CLIENTS[client][1], actions: new Set(actionsOf(client)) }));
  const calls = new Set();
  for (const source of sources) {
    for (const { 1: method, index } of source.matchAll(/\.([a-z]\w+)\(/g)) {
      const action = method[0].toUpperCase() + method.slice(1);
      const offering = clients.filter(({ actions }) => actions.has(action));
      // Where several clients have the method, it belongs to the one that the source named last.
      const before = source.slice(0, index).toLowerCase();
      const mention = ({ client }) => before.lastIndexOf(client.toLowerCase());
      const [owner, rival] = offering.toSorted((a, b) => mention(b) - mention(a));
      if (rival && mention(owner) < 0) throw new Error(`cannot tell which client ${method}() is called on`);
      if (owner) calls.add(`${owner.prefix}:${action}`);
    }
  }
  return [...calls].sort();
}
