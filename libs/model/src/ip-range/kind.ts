import { create } from '@bufbuild/protobuf';
import type { Kind } from '@slipway/api';
import { type IpRange, IpRangeSchema, IpRangeService, IpRangeSpecSchema } from '@slipway/api/cloudcontrol';
import { type ChildDescriptor, inScope } from '../child-descriptor.js';
import { faultOfRange } from '../network/layout.js';
import { type Cloud, CLOUDS, forCloud } from '../providers.js';
import { checkUserTags } from '../user-tags.js';

/** Google's private services need at least a /24. */
const LONGEST_PREFIX: Record<Cloud, number> = { aws: 28, gcp: 24 };

export const ipRangeKind: Kind<IpRange> = {
  name: 'IpRange',
  service: 'cloudcontrol',
  schema: IpRangeSchema,
  api: IpRangeService,
  check: ({ spec: { cidr, provider, tags } }) => {
    const longest = forCloud(LONGEST_PREFIX, provider) ?? 32;
    const description = cidr && faultOfRange(cidr, { shortest: 16, longest });
    return [...(description ? [{ field: 'spec.cidr', description }] : []), ...checkUserTags(tags, provider)];
  },
};

export const ipRangeChild: ChildDescriptor<IpRange, 'ipRanges'> = {
  kind: ipRangeKind,
  list: 'ipRanges',
  providers: CLOUDS,
  expand: (environment, _facts, { cidr }) => ({
    spec: create(IpRangeSpecSchema, { ...inScope(environment), cidr }),
    dependsOn: [`Network/${environment.metadata.name}`],
  }),
  references: (range) => ({ cidr: range?.status.cidr }),
  hasReported: ({ status }) => status.cidr !== '',
  followsZones: true,
  teardownStage: 'ranges',
  goesBeside: ['Cluster'],
  cloudId: ({ status }) => status.id || status.addressSpaceId,
};
