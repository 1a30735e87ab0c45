import { readFileSync } from 'node:fs';
import { AwsSessions } from '@slipway/aws';
import { parse } from 'yaml';

export const AWS_CONFIG = { cloudcontrol: { peeringConsentTag: 'open-to-peering' } };

export const awsDocument = () => parse(readFileSync('test/bench/environment.yaml', 'utf8'));

/** A sandbox with the VPC that the Environment peers with, which neither tool manages. */
export async function startAwsJob(rig, durations?) {
  const sandbox = await rig.sandbox({ clouds: ['aws'], durations });
  const document = awsDocument();
  const sessions = new AwsSessions();
  rig.defer(() => sessions.close());
  const aws = sessions.session(undefined, document.spec.region);
  const ec2 = await aws.ec2();
  const { Vpc } = await ec2.createVpc({
    CidrBlock: '172.21.0.0/16',
    TagSpecifications: [
      { ResourceType: 'vpc', Tags: [{ Key: AWS_CONFIG.cloudcontrol.peeringConsentTag, Value: 'yes' }] },
    ],
  });
  // moto loads each service on its first call, which neither tool should pay for.
  await (await aws.iam()).listRoles({});
  document.spec.peerings[0].aws.remoteVpcId = Vpc.VpcId;
  const { RouteTables } = await ec2.describeRouteTables({
    Filters: [{ Name: 'vpc-id', Values: [Vpc.VpcId] }],
  });
  const remoteVpc = { id: Vpc.VpcId, cidr: Vpc.CidrBlock, route_table_id: RouteTables[0].RouteTableId };
  return { sandbox, ec2, document, remoteVpc };
}

/** The result of `work`, with the cloud calls that were made during it. */
export async function counted(sandbox, work) {
  sandbox.clearCalls();
  return { ...(await work()), calls: sandbox.calls() };
}

/** The document under another name, with ranges that no other copy has. */
export function copyOf(document, index) {
  const copy = structuredClone(document);
  copy.metadata.name = `bench-${index}`;
  copy.spec.network.cidr = `10.${2 * index}.0.0/16`;
  copy.spec.ipRanges[0].cidr = `10.${2 * index + 1}.0.0/22`;
  return copy;
}
