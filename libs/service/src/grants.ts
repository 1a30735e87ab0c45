import type { Grant, GrantType, Kind, Resource } from '@slipway/api';
import type { Profile } from '@slipway/api/config';
import { failed, type Reconciler, type Step } from '@slipway/controller';
import type { Violation } from '@slipway/errors';
import { chartSourceOf } from '@slipway/model';
import { type Config, hasAuth } from './config.js';
import { DEFAULT_PROFILE, findProfile } from './profiles.js';

type ListedType = Exclude<GrantType, 'boundary' | 'inlinePolicy' | 'generatedPolicy' | 'chartRepository'>;

/** Where a profile lists what it allows of each type. */
const LISTS: Record<ListedType, { setting: string; of: (profile: Profile) => string[] | undefined }> = {
  policy: { setting: 'aws.allowedPolicyArns', of: ({ aws }) => aws?.allowedPolicyArns },
  role: { setting: 'aws.allowedRoleArns', of: ({ aws }) => aws?.allowedRoleArns },
  roleName: { setting: 'aws.allowedRoleNames', of: ({ aws }) => aws?.allowedRoleNames },
  gcpRole: { setting: 'gcp.allowedRoles', of: ({ gcp }) => gcp?.allowedRoles },
  gcpServiceAccount: { setting: 'gcp.allowedServiceAccounts', of: ({ gcp }) => gcp?.allowedServiceAccounts },
  knownChart: { setting: 'allowedKnownCharts', of: ({ allowedKnownCharts }) => allowedKnownCharts },
};

/** The permissions boundary that a role carries: the profile's, or else the first that the spec gives. */
export function boundaryOf({ aws }: Profile, ...asked: (string | undefined)[]): string | undefined {
  return [aws?.permissionsBoundaryArn, ...asked].find(Boolean);
}

/** The rights that a resource asks for and its profile does not allow. `checkProfile` reports a missing profile. */
export function checkGrants<R extends Resource>(config: Config, kind: Kind<R>, resource: R): Violation[] {
  const { metadata, spec } = resource;
  const name = ('credentials' in spec && String(spec.credentials)) || DEFAULT_PROFILE;
  const profile = findProfile(config, metadata.namespace, name);
  // Without authentication there is one trusted user, who is held only to the boundary.
  if (!hasAuth(config) && !profile?.aws?.permissionsBoundaryArn) return [];
  const refusals = new Map<string, string>();
  for (const grant of kind.grants?.(resource) ?? []) {
    if (!hasAuth(config) && grant.type !== 'boundary') continue;
    const refusal =
      grant.type === 'chartRepository'
        ? refusalOfRepository(grant.value, metadata.namespace, config)
        : profile && refusalOf(grant, profile, name);
    if (refusal && !refusals.has(grant.field)) refusals.set(grant.field, refusal);
  }
  return [...refusals].map(([field, description]) => ({ field, description }));
}

/**
 * A profile can be narrowed after a resource was stored, so every pass asks again. One that is refused does only
 * its routine work, such as draining a node. A deletion grants nothing, and goes on.
 */
export function withinGrants<R extends Resource, O, M extends object>(
  config: Config,
  kind: Kind<R>,
  reconciler: Reconciler<R, O, M>,
): Reconciler<R, O, M> {
  const compare = (resource: R, observed: O): Step<R, M>[] => {
    const steps = reconciler.compare(resource, observed);
    const refused = checkGrants(config, kind, resource);
    if (refused.length === 0) return steps;
    const message = refused.map(({ field, description }) => `${field}: ${description}`).join('; ');
    return [...steps.filter(({ routine }) => routine), { outcome: failed('NotGranted', message) }];
  };
  // A copy would lose the methods of a reconciler that is a class's instance.
  return Object.assign(Object.create(reconciler) as Reconciler<R, O, M>, { compare });
}

function refusalOfRepository(url: string, namespace: string, { configmap }: Config): string | undefined {
  if (chartSourceOf(url, namespace, configmap.chartRepositories)?.listing) return undefined;
  return `namespace "${namespace}" may not use the chart repository ${url}; remove the chart, or list that under configmap.chartRepositories in the services' configuration`;
}

function refusalOf({ type, value }: Grant, profile: Profile, name: string): string | undefined {
  const boundary = profile.aws?.permissionsBoundaryArn;
  const configure = (edit: string): string => `remove it, or ${edit} in the services' configuration`;
  const setBoundary = `set profiles.${name}.aws.permissionsBoundaryArn`;
  switch (type) {
    case 'chartRepository':
      return undefined;
    case 'boundary':
      if (!boundary || boundary === value) return undefined;
      return `every role of the profile "${name}" carries the boundary ${boundary}; remove this field`;
    case 'generatedPolicy':
      if (boundary) return undefined;
      return `${value} needs an inline policy, and so a boundary in the profile "${name}"; ${configure(setBoundary)}`;
    case 'inlinePolicy':
      if (boundary && profile.aws?.allowInlinePolicies) return undefined;
      return `the profile "${name}" does not allow inline policies under a boundary; ${configure(`${setBoundary} and allowInlinePolicies`)}`;
    default: {
      const { setting, of } = LISTS[type];
      if (isListed(value, of(profile) ?? [])) return undefined;
      return `the profile "${name}" does not allow ${value}; ${configure(`add it to profiles.${name}.${setting}`)}`;
    }
  }
}

/** An entry that ends in "*" stands for all that start as it does. */
function isListed(value: string, entries: readonly string[]): boolean {
  return entries.some((entry) =>
    entry.endsWith('*') ? value.startsWith(entry.slice(0, -1)) : entry === value,
  );
}
