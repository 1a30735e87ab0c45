import { findCondition, isDeleting, setCondition } from '@slipway/api';
import type { Cluster } from '@slipway/api/clusteroperator';
import { minorOf } from '@slipway/model';
import type { LiveStatus, Phase } from '../provider.js';
import { nodePoolRoleOf } from './access-entries.js';
import { outcomeIfLost, outcomeOfStatus, unhealthyAddons } from './compare.js';
import { outcomeIfUntagged, outcomeWhileDeleting } from './compare-deletion.js';
import { describeKarpenter } from './karpenter/index.js';
import { addressOf, describeIssues, type EksContext, isRunning } from './model.js';
import type { Lookup, Observed } from './observe.js';
import { savedUpdate } from './updates.js';

const PHASES: Readonly<Record<string, Phase>> = {
  CREATING: 'Provisioning',
  PENDING: 'Provisioning',
  ACTIVE: 'Provisioned',
  UPDATING: 'Updating',
  DELETING: 'Deleting',
  FAILED: 'Errored',
};

export function liveStatusOf(context: EksContext, lookup: Lookup): LiveStatus {
  const { cluster } = lookup;
  if (!cluster) {
    const deleting = isDeleting(context.resource);
    const lost = (deleting ? outcomeIfUntagged : outcomeIfLost)(context, lookup);
    return lost
      ? { phase: 'Errored', message: lost.message }
      : { phase: deleting ? 'Deleting' : 'Provisioning' };
  }
  const outcome =
    cluster.status === 'DELETING' ? outcomeWhileDeleting(context) : outcomeOfStatus(context, cluster);
  const reported = savedUpdate(context) && isRunning(cluster) ? 'Updating' : PHASES[cluster.status ?? ''];
  const phase = outcome?.state === 'Error' ? 'Errored' : (reported ?? 'Unknown');
  return {
    phase,
    ...addressOf(cluster),
    kubernetesVersion: cluster.version,
    message: phase === 'Errored' || phase === 'Unknown' ? outcome?.message : undefined,
    deletionProtected: cluster.deletionProtection,
  };
}

/** `memo` is as the pass's steps left it. */
export function describe(status: Cluster['status'], observed: Observed, memo: EksContext['memo']): void {
  const { cluster } = observed;
  const context = { ...observed.context, memo };
  const live = liveStatusOf(context, observed);
  status.phase = live.phase;
  status.endpoint = live.endpoint ?? '';
  status.certificateAuthorityData = live.certificateAuthorityData ?? new Uint8Array();
  status.kubernetesVersion = live.kubernetesVersion ?? '';
  status.serviceCidr = cluster?.kubernetesNetworkConfig?.serviceIpv4Cidr ?? '';
  status.secretsKmsKeyArn = cluster?.encryptionConfig?.[0]?.provider?.keyArn ?? '';
  status.authenticationMode = cluster?.accessConfig?.authenticationMode ?? '';
  status.oidcIssuer = cluster?.identity?.oidc?.issuer ?? '';
  status.securityGroupId = cluster?.resourcesVpcConfig?.clusterSecurityGroupId ?? '';
  // A step reports the identities. They end with the cluster that their service accounts were in.
  if (!cluster) Object.assign(status, { workloadIdentities: {}, oidcProviderArn: '' });
  status.karpenter = cluster && describeKarpenter(context, observed.account);
  status.upgrade = describeUpgrade(context, live.kubernetesVersion ?? '');

  // Pools start on this condition, and their service cannot see its nodes before it has its rights.
  const admitted = !nodePoolRoleOf(context) || memo.nodePoolRightsGranted === true;
  const running = isRunning(cluster);
  const reason = !running ? live.phase : admitted ? 'Running' : 'GrantingAccess';
  setCondition(status, 'ControlPlaneReady', running && admitted, reason, running ? '' : live.message);

  if (!running) setCondition(status, 'AddonsReady', false, 'ControlPlaneNotReady');
  else if (!isDeleting(context.resource) && (!observed.brief || !findCondition(status, 'AddonsReady')))
    describeAddons(status, observed);
}

function describeAddons(status: Cluster['status'], observed: Observed): void {
  const troubles = unhealthyAddons(observed).map((name) => {
    const { status: state = 'not installed', health } = observed.addons.get(name) ?? {};
    return `${name} is ${state}${health?.issues?.length ? ` (${describeIssues(health.issues)})` : ''}`;
  });
  setCondition(
    status,
    'AddonsReady',
    troubles.length === 0,
    troubles.length === 0 ? 'Active' : 'NotActive',
    troubles.join('; '),
  );
}

function describeUpgrade(context: EksContext, version: string): string {
  const target = context.resource.spec.kubernetesVersion;
  const { addonsMinor = minorOf(version) } = context.memo;
  if (addonsMinor < minorOf(version))
    return `control plane at ${version}, add-ons following; target ${target}`;
  return minorOf(version) < minorOf(target)
    ? `control plane from ${version} to 1.${minorOf(version) + 1}; target ${target}`
    : '';
}
