import type { protos } from '@google-cloud/container';
import { assertComplete } from './classify.js';
import { locationPath, type OperationRef, segment } from './names.js';
import type { Labels } from './ownership.js';
import type { Session } from './session.js';

export type GkeCluster = protos.google.container.v1.ICluster;
export type GkeClusterUpdate = protos.google.container.v1.IClusterUpdate;
export type GkeNodePool = protos.google.container.v1.INodePool;
export type GkeNodePoolUpdate = Omit<protos.google.container.v1.IUpdateNodePoolRequest, 'name'>;
export type GkeAutoscaling = protos.google.container.v1.INodePoolAutoscaling;
export type GkeMaintenancePolicy = protos.google.container.v1.IMaintenancePolicy;
export type GkeOperation = protos.google.container.v1.IOperation;
export type GkeServerConfig = protos.google.container.v1.IServerConfig;

interface Listing {
  readonly clusters: GkeCluster[];
  readonly operations: GkeOperation[];
  readonly missingZones: string[];
}

type Target = [cluster?: string, pool?: string];

/** These methods name the `parent` of a collection; all others name one object. */
const ON_COLLECTION = new Set(['listClusters', 'listOperations', 'createCluster', 'createNodePool']);

/** GKE in one region or zone. In answers, enums are their names and unset messages are null. */
export class Gke {
  constructor(
    private readonly session: Session,
    private readonly location: string,
  ) {}

  getServerConfig(): Promise<GkeServerConfig> {
    return this.session.catalogues.getOrRepeat(`serverConfig/${this.location}`, () =>
      this.call('getServerConfig', 'locations.getServerConfig', []),
    );
  }

  fetchUpgradeInfo(cluster: string): Promise<protos.google.container.v1.IClusterUpgradeInfo> {
    return this.call('fetchClusterUpgradeInfo', 'clusters.fetchClusterUpgradeInfo', [cluster]);
  }

  getCluster(cluster: string): Promise<GkeCluster> {
    return this.call('getCluster', 'clusters.get', [cluster]);
  }

  /** Fails if a location could not be reached. With `region`, only its own count. */
  async listClusters(region?: string): Promise<GkeCluster[]> {
    const { clusters, missingZones } = await this.call<Listing>('listClusters', 'clusters.list', []);
    assertComplete(missingZones, region);
    return clusters;
  }

  async listOperations(): Promise<GkeOperation[]> {
    const { operations, missingZones } = await this.call<Listing>('listOperations', 'operations.list', []);
    assertComplete(missingZones);
    return operations;
  }

  createCluster(cluster: GkeCluster): Promise<OperationRef> {
    return this.write('createCluster', 'clusters.create', [], { cluster });
  }

  /** GKE takes one change per request. */
  updateCluster(cluster: string, update: GkeClusterUpdate): Promise<OperationRef> {
    return this.write('updateCluster', 'clusters.update', [cluster], { update });
  }

  /** Replaces every label. The fingerprint comes from a fresh read. */
  setResourceLabels(
    cluster: string,
    resourceLabels: Labels,
    labelFingerprint: string,
  ): Promise<OperationRef> {
    return this.write('setLabels', 'clusters.setResourceLabels', [cluster], {
      resourceLabels,
      labelFingerprint,
    });
  }

  /** The policy carries the `resourceVersion` of a fresh read. */
  setMaintenancePolicy(cluster: string, maintenancePolicy: GkeMaintenancePolicy): Promise<OperationRef> {
    return this.write('setMaintenancePolicy', 'clusters.setMaintenancePolicy', [cluster], {
      maintenancePolicy,
    });
  }

  setNetworkPolicy(cluster: string, networkPolicy: GkeCluster['networkPolicy']): Promise<OperationRef> {
    return this.write('setNetworkPolicy', 'clusters.setNetworkPolicy', [cluster], { networkPolicy });
  }

  deleteCluster(cluster: string): Promise<OperationRef> {
    return this.write('deleteCluster', 'clusters.delete', [cluster]);
  }

  getNodePool(cluster: string, pool: string): Promise<GkeNodePool> {
    return this.call('getNodePool', 'nodePools.get', [cluster, pool]);
  }

  /** `initialNodeCount` counts per zone. */
  createNodePool(cluster: string, nodePool: GkeNodePool): Promise<OperationRef> {
    return this.write('createNodePool', 'nodePools.create', [cluster], { nodePool });
  }

  updateNodePool(cluster: string, pool: string, update: GkeNodePoolUpdate): Promise<OperationRef> {
    return this.write('updateNodePool', 'nodePools.update', [cluster, pool], update);
  }

  setNodePoolSize(cluster: string, pool: string, nodesPerZone: number): Promise<OperationRef> {
    return this.write('setNodePoolSize', 'nodePools.setSize', [cluster, pool], { nodeCount: nodesPerZone });
  }

  setNodePoolAutoscaling(cluster: string, pool: string, autoscaling: GkeAutoscaling): Promise<OperationRef> {
    return this.write('setNodePoolAutoscaling', 'nodePools.setAutoscaling', [cluster, pool], { autoscaling });
  }

  deleteNodePool(cluster: string, pool: string): Promise<OperationRef> {
    return this.write('deleteNodePool', 'nodePools.delete', [cluster, pool]);
  }

  private async path([cluster, pool]: Target): Promise<string> {
    let path = locationPath(await this.session.project(), this.location);
    if (cluster !== undefined) path += `/clusters/${segment(cluster)}`;
    if (pool !== undefined) path += `/nodePools/${segment(pool)}`;
    return path;
  }

  private async call<T>(method: string, action: string, target: Target, fields?: object): Promise<T> {
    const request = {
      ...fields,
      [ON_COLLECTION.has(method) ? 'parent' : 'name']: await this.path(target),
    };
    return (await this.session.sdk<T>('ClusterManager', method, action, request))[0];
  }

  private async write(
    method: string,
    action: string,
    target: Target,
    fields?: object,
  ): Promise<OperationRef> {
    const { name } = await this.call<{ name: string }>(method, action, target, fields);
    return `container:${await this.path([])}/operations/${name}`;
  }
}
