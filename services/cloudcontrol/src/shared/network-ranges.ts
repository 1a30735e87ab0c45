import type { CloudcontrolSettings, NetworkSpec } from '@slipway/api/cloudcontrol';
import { DOCKER_BRIDGE, firstFree, overlaps } from '@slipway/cidr';
import { SlipwayError } from '@slipway/errors';
import { type Cloud, remake } from '@slipway/model';
import { blocksOf, type Occupant } from './account-ranges.js';
import type { Purpose, Reservation } from './ledger.js';

type RangeNeed = [purpose: Purpose, field: 'cidr' | 'podCidr' | 'serviceCidr', prefix: number];

const RANGES_NEEDED: Record<Cloud, (settings: CloudcontrolSettings) => RangeNeed[]> = {
  aws: ({ vpcPrefix }) => [['nodes', 'cidr', vpcPrefix]],
  gcp: ({ nodePrefix, podPrefix, servicePrefix }) => [
    ['nodes', 'cidr', nodePrefix],
    ['pods', 'podCidr', podPrefix],
    ['services', 'serviceCidr', servicePrefix],
  ],
};

/**
 * The ranges of a network to be made: those that its layout gives, and free blocks of the pool for the rest.
 * Those keep clear of the account's other networks too, unless the pool has no other room.
 */
export function chooseNetworkRanges(
  provider: Cloud,
  { layout, clusterServiceCidr }: Partial<Pick<NetworkSpec, 'layout' | 'clusterServiceCidr'>>,
  settings: CloudcontrolSettings,
  held: readonly string[],
  inAccount: readonly Occupant[],
): Reservation[] {
  const needs = RANGES_NEEDED[provider](settings);
  const given = needs.flatMap(([, field]) => layout?.[field] || []);
  for (const cidr of given) refuseReserved(cidr, settings.reserved);
  const occupied = [...held, ...settings.reserved, ...given, DOCKER_BRIDGE];
  if (clusterServiceCidr) occupied.push(clusterServiceCidr);
  const avoided = blocksOf(inAccount);
  return needs.map(([purpose, field, prefix]) => {
    const cidr =
      layout?.[field] ||
      (firstFree(settings.pool, prefix, [...occupied, ...avoided]) ??
        firstFree(settings.pool, prefix, occupied));
    if (!cidr) {
      const message = `the pool ${settings.pool} has no free /${prefix}; delete a network, configure a larger pool, or ${remake('Network', `with a ${field} of its own`)}`;
      throw new SlipwayError('ResourceExhausted', message, { reason: 'CidrAllocationFailed' });
    }
    occupied.push(cidr);
    return { cidr, purpose, allocated: !layout?.[field] };
  });
}

export function rangeFor(purpose: Purpose, reservations: readonly Reservation[]): string {
  return reservations.find((reservation) => reservation.purpose === purpose)?.cidr ?? '';
}

function refuseReserved(cidr: string, reserved: readonly string[]): void {
  const range = reserved.find((candidate) => overlaps(candidate, cidr));
  if (!range) return;
  const message = `${cidr} overlaps ${range}, which the configuration reserves; take that one off the reserved list, or ${remake('Network', 'with another range')}`;
  throw new SlipwayError('FailedPrecondition', message, { reason: 'CidrOverlap' });
}
