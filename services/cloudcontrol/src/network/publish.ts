import { isConditionTrue, removeCondition, setCondition } from '@slipway/api';
import type { Network } from '@slipway/api/cloudcontrol';
import { thenPublish } from '@slipway/controller';
import { SUBNETS_READY } from '@slipway/model';
import { isBuilt } from '../shared/scopes.js';
import type { NetworkMemo, NetworkStep } from './provider.js';

type Facts = () => Partial<Network['status']>;

/**
 * Lets the control plane, ranges and peerings start while a new network's way to the internet is being made.
 * A later change is published only when it is complete, so that a zone which fails can still be taken back.
 */
export function publishSubnets(network: Network, facts: Facts): NetworkStep[] {
  if (isBuilt(network)) return [];
  const act: NetworkStep['act'] = ({ status }) => {
    Object.assign(status, facts());
    setCondition(status, SUBNETS_READY, true);
    return Promise.resolve();
  };
  return [{ act }];
}

/** The steps, and then one that publishes the complete network. */
export function publishingAfter(steps: NetworkStep[], { status }: Network, facts: Facts): NetworkStep[] {
  const complete: NetworkStep = {
    act: (acting) => {
      removeCondition(acting.status, SUBNETS_READY);
      return Promise.resolve();
    },
  };
  const isPartial = steps.length > 0 || isConditionTrue(status, SUBNETS_READY);
  return thenPublish<Network, NetworkMemo>(isPartial ? [...steps, complete] : steps, status, facts);
}
