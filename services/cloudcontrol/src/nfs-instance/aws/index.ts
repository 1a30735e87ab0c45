import type { PerformanceMode, ThroughputMode } from '@aws-sdk/client-efs';
import type { NfsInstanceStatus } from '@slipway/api/cloudcontrol';
import { diffTags, fromTagList, partitionOf, toTagList, unlessAwsCode } from '@slipway/aws';
import { failed, holdFailure, storeExternalName, waiting, warning } from '@slipway/controller';
import { unlessNotFound } from '@slipway/errors';
import { efsSettings, remake } from '@slipway/model';
import { tagsFor } from '../../shared/aws/inventory.js';
import { trackingTagKeys } from '../../shared/tag-keys.js';
import { MARKS } from '../marks.js';
import {
  type NfsContext,
  type NfsObservation,
  type NfsReading,
  type NfsStep,
  reportVanished,
} from '../provider.js';
import {
  ensureGroup,
  ensureMountTargets,
  isInRange,
  isMountable,
  removeGroup,
  removeMountTargets,
} from './mount-targets.js';
import { type Efs, readEfs, readFileSystem } from './observe.js';

export async function observeEfs(context: NfsContext, reading: NfsReading): Promise<NfsObservation> {
  const observed = await readEfs(context, reading);
  return {
    basis: observed.subnets.map(({ zone }) => zone).join(),
    steps: () => [...compare(observed), ...storeExternalName(reading.memo, observed.groupName)],
    deletionSteps: () => compareDeletion(observed),
    describe: (status) => describe(status, observed),
  };
}

function compare(observed: Efs): NfsStep[] {
  const { nfs, fileSystem, tagKeys } = observed;
  if (nfs.status.id && (!fileSystem || fileSystem.LifeCycleState === 'deleting')) {
    return [reportVanished(nfs)];
  }
  return [
    ...trackingTagKeys(tagKeys, nfs.spec.tags, [...ensureGroup(observed), ...ensureFileSystem(observed)]),
    ...ensureMountTargets(observed),
    ...ensureThroughput(observed),
  ];
}

function compareDeletion(observed: Efs): NfsStep[] {
  const { nfs, targets } = observed;
  if (!nfs.spec.retain) {
    return [
      ...removeMountTargets(observed, targets),
      ...removeFileSystem(observed),
      ...removeGroup(observed),
    ];
  }
  // One that we made in a zone that has been given up since is known by our group.
  const ours = targets.filter(
    (target) =>
      isInRange(observed, target) || observed.groupUsers?.some(({ id }) => id === target.NetworkInterfaceId),
  );
  return [...removeMountTargets(observed, ours), ...removeGroup(observed), ...retainFileSystem(observed)];
}

function describe(status: NfsInstanceStatus, observed: Efs): void {
  const { FileSystemId = '', LifeCycleState, SizeInBytes } = observed.fileSystem ?? {};
  if (LifeCycleState !== 'available') return;
  status.id = FileSystemId;
  status.capacity = BigInt(SizeInBytes?.Value ?? 0);
  if (!isMountable(observed)) return;
  const { region } = observed.scope;
  status.host = `${FileSystemId}.efs.${region}.${partitionOf(region).dnsSuffix}`;
  status.hosts = [status.host];
  status.path = '/';
}

const OBJECT = 'file system';
const ROLE = 'nfs/file-system';
const RETAINED_TAG = MARKS.aws.retained;
const HOUR_MS = 3_600_000;
const UNSETTLED = waiting('WaitingForFileSystem', 'waiting for the file system to be available');
const GOING = waiting('WaitingForFileSystem', 'waiting for the file system to be gone');

function ensureFileSystem(observed: Efs): NfsStep[] {
  if (!observed.fileSystem) return [createFileSystem(observed)];
  const { FileSystemId: id = '', LifeCycleState: state } = observed.fileSystem;
  if (state === 'error') {
    const message = `AWS reports ${id} in the state "error"; ask AWS to recover it, or ${remake('NfsInstance', 'anew')}`;
    return [{ outcome: failed('FailedCreatingFileSystem', message) }];
  }
  return [...(state === 'available' ? [] : [{ outcome: UNSETTLED }]), ...retag(observed, id)];
}

function createFileSystem(observed: Efs): NfsStep {
  const { performanceMode, throughput } = efsSettings(observed.nfs.spec);
  return {
    change: { object: OBJECT, action: 'create', note: `encrypted, ${performanceMode}, ${throughput}` },
    async act() {
      const request = (await observed.scope.aws().efs()).createFileSystem({
        CreationToken: observed.nfs.metadata.uid,
        Encrypted: true,
        PerformanceMode: performanceMode as PerformanceMode,
        ThroughputMode: throughput as ThroughputMode,
        Tags: toTagList(tagsFor(observed.scope, observed.nfs, ROLE)),
      });
      await unlessAwsCode(request, 'FileSystemAlreadyExists');
    },
    outcome: {
      ...UNSETTLED,
      sparing: true,
      probe: async () => (await readFileSystem(observed))?.LifeCycleState !== 'creating',
    },
  };
}

function retag(observed: Efs, id: string): NfsStep[] {
  const live = fromTagList(observed.fileSystem?.Tags);
  const { set, remove, fields } = diffTags(
    live,
    tagsFor(observed.scope, observed.nfs, ROLE),
    observed.tagKeys,
  );
  if (fields.length === 0) return [];
  const act = async (): Promise<void> => {
    const efs = await observed.scope.aws().efs();
    if (remove.length > 0) await efs.untagResource({ ResourceId: id, TagKeys: remove });
    if (fields.length > remove.length) await efs.tagResource({ ResourceId: id, Tags: toTagList(set) });
  };
  return [{ change: { object: OBJECT, action: 'update', id, fields }, act }];
}

/** AWS's refusal of a second change in a day looks like throttling, but trying again soon is of no use. */
function ensureThroughput({ nfs, scope, fileSystem, failure }: Efs): NfsStep[] {
  const to = efsSettings(nfs.spec).throughput;
  const { FileSystemId: id, ThroughputMode: from = to } = fileSystem ?? {};
  if (from === to) return [];
  const fields = [{ path: 'throughput', from, to }];
  const change = { object: OBJECT, action: 'update', id, fields } as const;
  if (failure?.reason === 'ThroughputChangeDeferred') return [{ change, outcome: failure }];
  const act: NfsStep['act'] = async (acting) => {
    const efs = await scope.aws().efs();
    const request = efs.updateFileSystem({ FileSystemId: id, ThroughputMode: to as ThroughputMode });
    if (await unlessAwsCode(request, 'TooManyRequests')) return UNSETTLED;
    const message = `AWS allows one change of throughput in 24 hours, so it stays ${from} for now; the change to ${to} is tried again every hour`;
    return holdFailure(acting, warning('ThroughputChangeDeferred', message, HOUR_MS), { pauseMs: HOUR_MS });
  };
  return [{ change, act }];
}

function removeFileSystem({ scope, fileSystem }: Efs): NfsStep[] {
  if (!fileSystem) return [];
  const { FileSystemId: id, LifeCycleState: state } = fileSystem;
  if (state === 'deleting') return [{ outcome: GOING }];
  const remove: NfsStep = {
    change: { object: OBJECT, action: 'delete', impact: 'destroy-data', id },
    async act() {
      await unlessNotFound((await scope.aws().efs()).deleteFileSystem({ FileSystemId: id }));
    },
  };
  return state === 'creating' || state === 'updating' ? [{ outcome: UNSETTLED }, remove] : [remove];
}

function retainFileSystem({ scope, fileSystem }: Efs): NfsStep[] {
  if (!fileSystem || fileSystem.LifeCycleState === 'deleting') return [];
  const id = fileSystem.FileSystemId;
  const keep: NfsStep = {
    change: { object: OBJECT, action: 'keep', id, note: `retained, tagged ${RETAINED_TAG}` },
  };
  if (RETAINED_TAG in fromTagList(fileSystem.Tags)) return [keep];
  const act = async (): Promise<void> => {
    const efs = await scope.aws().efs();
    await efs.tagResource({ ResourceId: id, Tags: toTagList({ [RETAINED_TAG]: 'true' }) });
  };
  return [{ act }, keep];
}
