import type { LifecycleHook } from '@aws-sdk/client-auto-scaling';
import type { LaunchTemplateVersion, SecurityGroup } from '@aws-sdk/client-ec2';
import type { NodePool } from '@slipway/api/nodepoolstack';
import type { Tags } from '@slipway/aws';
import type { Acting, Finding, Step } from '@slipway/controller';
import type { SlipwayError } from '@slipway/errors';
import type { NodeIdentity } from './aws/identities.js';
import type { PoolCloud } from './aws/pool-cloud.js';
import type { ControlPlane, DrainRecord, Group, PendingDrain, Stack, StackOperation } from './model.js';
import type { ClusterNodes, NodeState } from './nodes/cluster-nodes.js';
import type { ResolvedSpec } from './template/resolved-spec.js';

export interface Observed {
  readonly cloud: PoolCloud;
  readonly now: number;
  readonly memo: Readonly<Partial<Memo>>;
  readonly converged: boolean;
  readonly stackName: string;
  /** The tags that mark a stack as this pool's. */
  readonly ownerTags: Tags;
  stack?: Stack;
  /** Whether a stack has our name and another owner. */
  isForeign?: boolean;
  /** Read only after a failure. */
  operation?: StackOperation;
  group?: Group;
  controlPlane?: ControlPlane;
  /** The pool's nodes by instance id; absent if they were not needed, or could not be read. */
  nodes?: ReadonlyMap<string, NodeState>;
  clusterNodes?: ClusterNodes;
  /** The label by which the nodes were listed, unless it is Slipway's own. */
  nodeLabel?: string;
  clusterError?: SlipwayError;
  /** The spec with Slipway's own choices filled in; absent while an operation runs, or if it cannot be worked out. */
  resolved?: ResolvedSpec;
  /** Why the spec could not be worked out, in a pass that has nodes to drain all the same. */
  specError?: SlipwayError;
  /** Read only when an update is due. */
  deployedTemplate?: string;
  /** The objects in the stack, apart from the group. Most sweeps do not read them. */
  contents?: {
    readonly launchVersions: readonly LaunchTemplateVersion[];
    readonly hooks: readonly LifecycleHook[];
    readonly identity: NodeIdentity;
    /** Absent if the stack has none, and empty if it was deleted. */
    readonly securityGroups?: readonly SecurityGroup[];
  };
  /** Why the group has fewer instances than it wants, if Auto Scaling says. */
  launchFailure?: string;
  findings: Finding[];
  /** Filled in by the drain step, for those after it. */
  drains: PendingDrain[];
}

export interface Memo {
  /** The stack state that was last recorded as an event. */
  announced: string;
  /** The instances that need no signal: those from before the update, and those that have had one. */
  signalled: string[];
  /** What the latest update last waited for, which explains its rollback. */
  stall: string;
  /** The tags that an update changed, which running instances do not have yet. */
  staleTagKeys: string[];
  /** The instances whose root volumes have been given the tags that the launch template lacks. */
  volumesTagged: string[];
  drains: Record<string, DrainRecord>;
  /** The keys of the user's tags that a managed pool's objects have been given. */
  tagKeys: string[];
  /** The nodes of a managed pool that have been given the tags with this hash since their launch. */
  retagged: { hash: string; instanceIds: string[] };
  /** Those that Slipway has attached to a managed pool's Auto Scaling group. */
  targetGroupArns: string[];
}

export type PoolStep = Step<NodePool, Memo>;

export type PoolActing = Acting<NodePool, Memo>;
