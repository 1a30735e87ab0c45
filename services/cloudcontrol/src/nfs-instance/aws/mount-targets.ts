import type { MountTargetDescription } from '@aws-sdk/client-efs';
import { diffTags, rangesAdmittedTo, tcpRule, toTagList, unlessAwsCode } from '@slipway/aws';
import { failed, holdFailure, type Outcome, waiting, warning } from '@slipway/controller';
import { hasReason, unlessNotFound } from '@slipway/errors';
import { tagsFor } from '../../shared/aws/inventory.js';
import { describeObject, readObjects } from '../../shared/aws/objects.js';
import { onceVisible, writeTags } from '../../shared/aws/steps.js';
import { listBlockers } from '../../shared/blockers.js';
import type { NfsStep } from '../provider.js';
import { type Efs, GROUP_ROLE, readTargets } from './observe.js';

const UNSETTLED = waiting('WaitingForMountTargets', 'waiting for the mount targets to be available');
const GOING = waiting('WaitingForMountTargets', 'waiting for the mount targets to be gone');
const FAILED = 'FailedCreatingFileSystem';

export function isInRange({ subnets }: Efs, { SubnetId }: MountTargetDescription): boolean {
  return subnets.some(({ id }) => id === SubnetId);
}

export function isMountable(observed: Efs): boolean {
  const available = observed.targets.filter(({ LifeCycleState }) => LifeCycleState === 'available');
  const serves = (zone: string): boolean => available.some((target) => target.AvailabilityZoneName === zone);
  return available.length > 0 && observed.subnets.every(({ zone }) => serves(zone));
}

/** EFS allows one target in a zone, so a zone that has any is never given another. */
export function ensureMountTargets(observed: Efs): NfsStep[] {
  const { targets, subnets, failure } = observed;
  const ours = targets.filter((target) => isInRange(observed, target));
  const missing = subnets.filter(
    ({ zone }) => !targets.some((target) => target.AvailabilityZoneName === zone),
  );
  // One in a zone that the network has given up is in nobody's way, and nodes there may still be using it.
  const isInTheWay = (target: MountTargetDescription): boolean =>
    !ours.includes(target) && subnets.some(({ zone }) => zone === target.AvailabilityZoneName);
  const unsettled = missing.length > 0 || ours.some(({ LifeCycleState }) => LifeCycleState !== 'available');
  return [
    ...ours.flatMap((target) => restoreGroup(observed, target)),
    ...(unsettled && failure?.reason === FAILED ? [{ outcome: failure }] : []),
    ...missing.map((subnet) => createTarget(observed, subnet)),
    ...ours.flatMap((target) => (target.LifeCycleState === 'error' ? discard(observed, target) : [])),
    ...(unsettled ? [{ outcome: whileTargetsAre('creating', UNSETTLED, observed) }] : []),
    ...targets.filter(isInTheWay).map(reportForeign),
  ];
}

/** One read tells when the wait is over, unless a broken target has yet to make way. */
function whileTargetsAre(state: 'creating' | 'deleting', outcome: Outcome, observed: Efs): Outcome {
  const { fileSystem, targets } = observed;
  const isReplacing =
    state === 'creating' && targets.some(({ LifeCycleState }) => LifeCycleState === 'deleting');
  if (!fileSystem || isReplacing) return outcome;
  const probe = async (): Promise<boolean> =>
    (await readTargets(observed, fileSystem)).every(({ LifeCycleState }) => LifeCycleState !== state);
  // A new cluster's nodes take much longer than its mount targets, so nothing waits for those to come.
  return { ...outcome, probe, sparing: state === 'creating' };
}

function createTarget(observed: Efs, { zone, id }: Efs['subnets'][number]): NfsStep {
  return {
    change: { object: `mount target ${zone}`, action: 'create' },
    async act() {
      const request = (await observed.scope.aws().efs()).createMountTarget({
        FileSystemId: observed.fileSystem?.FileSystemId,
        SubnetId: id,
        SecurityGroups: [observed.group?.id ?? ''],
      });
      await onceVisible(
        `the subnet ${id ?? ''} and the security group`,
        unlessAwsCode(request, 'MountTargetConflict'),
      );
    },
  };
}

function restoreGroup(observed: Efs, target: MountTargetDescription): NfsStep[] {
  const { MountTargetId: id = '' } = target;
  const others = observed.unguarded.get(id);
  if (!others) return [];
  const act = async (): Promise<void> => {
    const efs = await observed.scope.aws().efs();
    const SecurityGroups = [...others, observed.group?.id ?? ''];
    await onceVisible(
      'the security group',
      efs.modifyMountTargetSecurityGroups({ MountTargetId: id, SecurityGroups }),
    );
  };
  return [
    { change: { object: nameOf(target), action: 'update', id, note: 'attach the security group' }, act },
  ];
}

/** A broken target holds its zone and no data, so it makes way for another. */
function discard(observed: Efs, target: MountTargetDescription): NfsStep[] {
  const [object, id] = [nameOf(target), target.MountTargetId];
  const message = `AWS left the ${object} in the state "error"; it is being replaced`;
  // Two steps, since the change of one that ends in a failure is not recorded as made.
  return [
    {
      change: { object, action: 'delete', id, note: 'in the state "error"' },
      act: () => deleteTarget(observed, target),
    },
    { act: (acting) => holdFailure(acting, failed(FAILED, message)) },
  ];
}

function reportForeign({ MountTargetId = '', SubnetId = '' }: MountTargetDescription): NfsStep {
  const message = `the mount target ${MountTargetId} is in ${SubnetId}, outside the IpRange, and a zone can have only one; delete it`;
  return { outcome: failed('InvalidMountTargetsAlreadyExist', message) };
}

export function removeMountTargets(observed: Efs, targets: readonly MountTargetDescription[]): NfsStep[] {
  const removals = targets
    .filter(({ LifeCycleState }) => LifeCycleState !== 'deleting')
    .map((target): NfsStep => ({
      change: { object: nameOf(target), action: 'delete', id: target.MountTargetId },
      act: () => deleteTarget(observed, target),
    }));
  return targets.length > 0 ? [...removals, { outcome: whileTargetsAre('deleting', GOING, observed) }] : [];
}

async function deleteTarget({ scope }: Efs, { MountTargetId }: MountTargetDescription): Promise<void> {
  await unlessNotFound((await scope.aws().efs()).deleteMountTarget({ MountTargetId }));
}

function nameOf({ AvailabilityZoneName = '' }: MountTargetDescription): string {
  return `mount target ${AvailabilityZoneName}`;
}

export const NFS_PORT = 2049;
const OBJECT = 'security group';
const RECHECK_MS = 30_000;
const isInUse = hasReason('ResourceInUse');

export function ensureGroup(observed: Efs): NfsStep[] {
  return [...(observed.group ? retagGroup(observed) : [createGroup(observed)]), ...openPort(observed)];
}

function createGroup(observed: Efs): NfsStep {
  return {
    change: { object: OBJECT, action: 'create' },
    async act() {
      const ec2 = await observed.scope.aws().ec2();
      const request = ec2.createSecurityGroup({
        VpcId: observed.scope.network.networkId,
        GroupName: observed.groupName,
        Description: 'NFS from within the VPC',
        TagSpecifications: [
          {
            ResourceType: 'security-group',
            Tags: toTagList(tagsFor(observed.scope, observed.nfs, GROUP_ROLE)),
          },
        ],
      });
      const created = await unlessAwsCode(request, 'InvalidGroup.Duplicate');
      if (!created) return waiting('AwaitingVisibility', 'waiting for AWS to show the security group');
      observed.group = { id: created.GroupId ?? '', tags: {} };
      return undefined;
    },
  };
}

function retagGroup(observed: Efs): NfsStep[] {
  const { id = '', tags = {} } = observed.group ?? {};
  const { fields, ...diff } = diffTags(
    tags,
    tagsFor(observed.scope, observed.nfs, GROUP_ROLE),
    observed.tagKeys,
  );
  if (fields.length === 0) return [];
  const act = async (): Promise<void> => writeTags(await observed.scope.aws().ec2(), [id], diff);
  return [{ change: { object: OBJECT, action: 'update', id, fields }, act }];
}

/** Rules that others have added, such as one for a peered network, are left alone. */
function openPort(observed: Efs): NfsStep[] {
  const open = rangesAdmittedTo(NFS_PORT, observed.group?.ingress).map(({ CidrIp }) => CidrIp);
  return observed.clientRanges
    .filter((range) => !open.includes(range))
    .map((CidrIp) => ({
      change: { object: `rule for NFS from ${CidrIp}`, action: 'create' },
      async act() {
        const ec2 = await observed.scope.aws().ec2();
        const request = ec2.authorizeSecurityGroupIngress({
          GroupId: observed.group?.id,
          IpPermissions: [tcpRule(NFS_PORT, { CidrIp })],
        });
        await onceVisible('the security group', unlessAwsCode(request, 'InvalidPermission.Duplicate'));
      },
    }));
}

export function removeGroup(observed: Efs): NfsStep[] {
  const id = observed.group?.id;
  if (!id) return [];
  const step: NfsStep = {
    change: { object: OBJECT, action: 'delete', id },
    async act() {
      try {
        await unlessNotFound((await observed.scope.aws().ec2()).deleteSecurityGroup({ GroupId: id }));
        return undefined;
      } catch (error) {
        if (!isInUse(error)) throw error;
        return outcomeWhileHeld(observed, id);
      }
    },
  };
  return [step];
}

/** AWS releases a deleted mount target's interface in its own time. Any other user stays until a person acts. */
async function outcomeWhileHeld({ scope, nfs }: Efs, id: string): Promise<Outcome> {
  const users = await readObjects(await scope.aws().ec2(), 'network-interface', { 'group-id': [id] });
  const foreign = users.filter(({ remark }) => !remark?.startsWith(`EFS mount target for ${nfs.status.id}`));
  if (users.length > 0 && foreign.length === 0) {
    const ids = listBlockers(users.map((user) => user.id));
    return waiting('ResourceInUse', `waiting for ${ids} to let go of the security group ${id}`);
  }
  const holders = listBlockers(foreign.map(describeObject)) || "another group's rule";
  const message = `security-group ${id} is held by ${holders}; the deletion goes on once that is removed`;
  return warning('DeleteBlocked', message, RECHECK_MS);
}
