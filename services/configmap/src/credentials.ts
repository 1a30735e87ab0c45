import { readFile } from 'node:fs/promises';
import { timestampMs } from '@bufbuild/protobuf/wkt';
import { ALL_NAMESPACES, type ResourceName } from '@slipway/api';
import { ClusterService } from '@slipway/api/clusteroperator';
import type { ConfigMapSet, ConfigmapSettings, HelmRelease, KubeconfigFile } from '@slipway/api/configmap';
import { hasKind, isNotFound, messageOf, SlipwayError, systemCodeOf, type Violation } from '@slipway/errors';
import { type ClusterAccess, type ClusterClient, connectCluster } from '@slipway/kube';
import { parseKubeconfig } from '@slipway/model/kubeconfig';
import type { Connection } from '@slipway/rpc';
import { decode } from '@slipway/service/input/sources';

type InCluster = ConfigMapSet | HelmRelease;

/** Reaches the cluster that a resource names. */
export class ClusterConnector {
  constructor(
    private readonly settings: ConfigmapSettings,
    private readonly credentials: CredentialCache,
  ) {}

  /** `read` may run twice, so it must not write. */
  withCluster<T>(resource: InCluster, read: (kube: ClusterClient) => Promise<T>): Promise<T> {
    return this.withAccess(resource, async (access) => read(await connectCluster(access)));
  }

  /** For work that may outlast a credential, and so asks again for each request. */
  accessTo(resource: InCluster): Promise<ClusterAccess> {
    return this.withAccess(resource, (access) => Promise.resolve(access));
  }

  private async withAccess<T>(resource: InCluster, use: (access: ClusterAccess) => Promise<T>): Promise<T> {
    const { metadata, spec } = resource;
    const kubeconfig = kubeconfigFor(this.settings, resource);
    if (kubeconfig) return use(await readKubeconfig(spec.cluster, kubeconfig));
    const cluster = { namespace: metadata.namespace, name: spec.cluster };
    return this.credentials.use(metadata.uid, cluster, use);
  }
}

/** The configured kubeconfig that a resource means, if any. None may capture an Environment's own cluster. */
function kubeconfigFor(
  { kubeconfigs }: ConfigmapSettings,
  { metadata, spec }: InCluster,
): KubeconfigFile | undefined {
  if (metadata.owner || !Object.hasOwn(kubeconfigs, spec.cluster)) return undefined;
  const entry = kubeconfigs[spec.cluster];
  return entry?.namespaces.some((granted) => granted === ALL_NAMESPACES || granted === metadata.namespace)
    ? entry
    : undefined;
}

async function readKubeconfig(name: string, { file, context }: KubeconfigFile): Promise<ClusterAccess> {
  const field = `configmap.kubeconfigs[${name}]`;
  try {
    return parseKubeconfig(decode(await readFile(file)), { context, field }).access;
  } catch (error) {
    const code = systemCodeOf(error);
    const message = code
      ? `${field}: cannot read the file (${code}); check its path and permissions`
      : messageOf(error);
    // The fix is in the file and not in the spec, so this must be an error that is tried again.
    throw new SlipwayError('FailedPrecondition', message, { reason: 'InvalidConfig' });
  }
}

/** Two sets in one cluster would delete and rewrite each other's maps for ever. */
export function checkSoleSet(
  settings: ConfigmapSettings,
  wanted: ConfigMapSet,
  stored: readonly ConfigMapSet[],
): Violation[] {
  const entry = kubeconfigFor(settings, wanted);
  const { namespace, name } = wanted.metadata;
  const rival = stored.find(
    (other) =>
      other.spec.cluster === wanted.spec.cluster &&
      kubeconfigFor(settings, other) === entry &&
      (other.metadata.namespace === namespace ? other.metadata.name !== name : entry !== undefined),
  );
  if (!rival) return [];
  const holder =
    rival.metadata.namespace === namespace
      ? `ConfigMapSet/${rival.metadata.name}`
      : 'a ConfigMapSet of another namespace';
  return [
    { field: 'spec.cluster', description: `is already configured by ${holder}; add to that one instead` },
  ];
}

/** A whole pass must fit between the last use of a credential and its expiry. */
const RENEW_EARLY_MS = 2 * 60_000;
/** An imported cluster's credential never expires, but it can be replaced. */
const MAX_AGE_MS = 15 * 60_000;
const isNotProvisioned = hasKind('FailedPrecondition');

interface Credential {
  readonly access: ClusterAccess;
  readonly expiresAt?: number;
}

type CredentialSource = (cluster: ResourceName) => Promise<Credential>;

export function credentialsFrom(operator: Connection): CredentialSource {
  return async ({ namespace, name }) => {
    try {
      const { kubeconfig, expireTime } = await operator.call(ClusterService.method.getClusterCredentials, {
        namespace,
        name,
      });
      return { access: parseKubeconfig(kubeconfig).access, expiresAt: expireTime && timestampMs(expireTime) };
    } catch (error) {
      if (!isNotFound(error) && !isNotProvisioned(error)) throw error;
      const message = isNotFound(error)
        ? `spec.cluster: namespace "${namespace}" has no Cluster and no kubeconfig named "${name}"; apply the Cluster, or grant one under configmap.kubeconfigs`
        : messageOf(error);
      throw new SlipwayError('Unavailable', message, { reason: 'WaitingForCluster', cause: error });
    }
  };
}

/** Keeps credentials in memory until they near their expiry. */
export class CredentialCache {
  readonly #entries = new Map<string, { access: ClusterAccess; renewAt: number }>();

  constructor(
    private readonly source: CredentialSource,
    private readonly now: () => number = Date.now,
  ) {}

  /** If `attempt` fails with a kept credential, which may be revoked or another cluster's, it runs again with a new one. */
  async use<T>(
    holder: string,
    cluster: ResourceName,
    attempt: (access: ClusterAccess) => Promise<T>,
  ): Promise<T> {
    const key = `${holder}/${cluster.namespace}/${cluster.name}`;
    const kept = this.#entries.get(key);
    if (kept && kept.renewAt > this.now()) {
      try {
        return await attempt(kept.access);
      } catch {
        this.#entries.delete(key);
      }
    }
    const { access, expiresAt = Infinity } = await this.source(cluster);
    const result = await attempt(access);
    const now = this.now();
    // The oldest come first, and none is kept longer than MAX_AGE_MS.
    for (const [other, { renewAt }] of this.#entries) {
      if (renewAt > now) break;
      this.#entries.delete(other);
    }
    this.#entries.delete(key);
    this.#entries.set(key, { access, renewAt: Math.min(expiresAt - RENEW_EARLY_MS, now + MAX_AGE_MS) });
    return result;
  }
}
