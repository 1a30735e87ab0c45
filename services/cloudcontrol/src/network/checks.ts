import type { Network } from '@slipway/api/cloudcontrol';
import { checkIfAllowed } from '@slipway/aws';
import { overlaps } from '@slipway/cidr';
import { type Finding, mayRecreate, vanished } from '@slipway/controller';
import { remake } from '@slipway/model';
import { blocksOf, type Occupant } from '../shared/account-ranges.js';
import { CLOUD_TRAITS, offeredZones } from '../shared/clouds.js';
import type { LedgerEntry, Reservation } from '../shared/ledger.js';
import { isBuilt } from '../shared/scopes.js';
import type { NetworkReading, NetworkStep } from './provider.js';

/** Checks the zones that are not in use yet. `known` spares the call if the offer has been read. */
export async function checkZones(
  { resource, scope }: NetworkReading,
  zones: readonly string[],
  known?: readonly string[],
): Promise<Finding[]> {
  const added = zones.filter((zone) => !resource.status.zones.includes(zone));
  if (added.length === 0 && zones.length > 0) return [];
  return checkIfAllowed('the zones', async () => {
    const offered = known ?? (await offeredZones(scope));
    const skipped = "could not check the zones, as the project's Compute API is not enabled yet";
    if (!offered) return [{ severity: 'warning', reason: 'CheckSkipped', message: skipped }];
    const unknown = added.filter((zone) => !offered.includes(zone));
    // None were chosen if the Compute API was still off at that moment. Another Environment may have enabled it since.
    const usable = zones.length > 0 ? zones : offered;
    if (unknown.length === 0 && usable.length >= CLOUD_TRAITS[scope.provider].minZones) return [];
    const message =
      unknown.length > 0
        ? `no cluster can be made in ${unknown.join(', ')}; choose zones among ${offered.join(', ')}`
        : `${scope.region} has too few zones that can hold a cluster; ${remake('Network', 'in another region')}`;
    return [{ severity: 'error', reason: 'ZoneNotAvailable', message }];
  });
}

/** A range may repeat, at a price. Other namespaces' holders are not named. */
export function checkRepeats(
  ranges: readonly Reservation[],
  ledger: readonly LedgerEntry[],
  inAccount: readonly Occupant[],
  namespace: string,
): Finding[] {
  const holders = ledger.map(({ cidr, kind, name, namespace: theirs }) => ({
    cidr,
    what: theirs === namespace ? `${kind}/${name}` : 'another namespace',
  }));
  return ranges.flatMap(({ cidr }): Finding[] => {
    const isInAccount = blocksOf(inAccount).some((block) => overlaps(block, cidr));
    const other = [...holders, ...(isInAccount ? inAccount : [])].find((each) => overlaps(each.cidr, cidr));
    if (!other) return [];
    const message = `${cidr} overlaps ${other.cidr} of ${other.what}, so the two networks can never be peered`;
    return [{ severity: 'warning', reason: 'CidrOverlap', message }];
  });
}

/** The only step for a network that was built and is gone. Whatever was built on it went with it. */
export function unlessVanished(network: Network, exists: boolean): NetworkStep[] | undefined {
  if (exists || !isBuilt(network) || mayRecreate(network)) return undefined;
  return [{ outcome: vanished(network, `the network ${network.status.networkId}`) }];
}
