import { create, fromJson, toJson } from '@bufbuild/protobuf';
import { type Timestamp, timestampMs, timestampNow } from '@bufbuild/protobuf/wkt';
import {
  type Change,
  ChangeSchema,
  currentCaller,
  type Event,
  isDeleting,
  makeResource,
  referenceTo,
  type Resource,
  type ResourceName,
} from '@slipway/api';
import { type Environment, type Receipt, ReceiptSchema } from '@slipway/api/orchestrator';
import { type ChildManager, type Client, currentFence, inTimeOrder } from '@slipway/controller';
import { SlipwayError, unlessNotFound, wrap } from '@slipway/errors';
import { CHILD_DESCRIPTORS, descriptorOf, inTeardownOrder, isImported } from '@slipway/model';
import type { JsonDocument } from '@slipway/store';
import type { PassContext } from './context.js';

/** A child that existed during the teardown. */
interface DeletedChild {
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

/** The children that a teardown has seen so far. */
function deletedChildrenOf(memo: JsonDocument): DeletedChild[] {
  return (memo.departed ?? []) as unknown as DeletedChild[];
}

export async function noteDeletedChildren({ existing, pass }: PassContext): Promise<void> {
  const known = deletedChildrenOf(pass.memo);
  const added = existing.all
    .filter(({ metadata }) => !known.some(({ uid }) => uid === metadata.uid))
    .map(({ kind, metadata: { name, uid } }) => ({ kind, name, uid }));
  await pass.remember({ departed: [...known, ...added] });
}

/** Ends a teardown. The `lost` children had no record to delete, so what they made is still there. */
export async function writeReceipt(
  { environment, manager, pass }: PassContext,
  lost: readonly string[],
): Promise<void> {
  const deleted = deletedChildrenOf(pass.memo);
  const receipt = await receiptOf(environment, deleted, manager);
  const neverSeen = lost.filter((child) => !deleted.some(({ kind, name }) => `${kind}/${name}` === child));
  const note = 'its record was lost; slipway orphans lists what it made';
  receipt.kept.push(...neverSeen.map((reference) => keptRecord(reference, '', note)));
  await storeReceipt(pass.client, environment, receipt);
  await pass.record({
    reason: 'Deleted',
    message: `${receipt.removed.length} objects removed, ${receipt.kept.length} kept`,
  });
}

/** The line for a child whose cloud objects all stay. */
function keptRecord(resource: string, id: string, note: string): Change {
  return create(ChangeSchema, { resource, object: 'all that it made', action: 'keep', id, note });
}

function storeReceipt(
  client: Client<Environment>,
  { metadata }: Environment,
  receipt: Receipt,
): Promise<void> {
  const document = toJson(ReceiptSchema, receipt) as JsonDocument;
  const key = client.keyOf(metadata);
  return client.store.journal.append('receipt', key, metadata.uid, [document], currentFence());
}

/** Gathers what each child's deletion did from its events, which outlive it. */
async function receiptOf(
  environment: Environment,
  deleted: readonly DeletedChild[],
  manager: ChildManager,
): Promise<Receipt> {
  const { namespace, name, uid, deleteTime = timestampNow() } = environment.metadata;
  const journals = await Promise.all(
    deleted.map((child) =>
      manager.sourceOf(child.kind).api.events({ namespace, name: child.name, uid: child.uid }),
    ),
  );
  const steps = inTimeOrder(journals.flatMap((events) => sinceDeletion(events, deleteTime))).flatMap(
    ({ change }) => change ?? [],
  );
  // A step that had to be repeated counts once.
  const byIdentity = new Map(
    steps.map((step) => [`${step.resource} ${step.action} ${step.object} ${step.id}`, step]),
  );
  const once = [...byIdentity.values()];
  return create(ReceiptSchema, {
    name,
    uid,
    deletedBy: currentCaller(),
    startTime: deleteTime,
    endTime: timestampNow(),
    removed: once.filter(({ action }) => action === 'delete'),
    kept: withoutClusterContents(environment, once).filter(({ action }) => action === 'keep'),
  });
}

export async function readReceipt(client: Client<Environment>, name: ResourceName): Promise<Receipt> {
  const document = (await client.store.journal.read('receipt', client.keyOf(name))).at(-1);
  if (!document)
    throw new SlipwayError(
      'NotFound',
      `there is no receipt for an Environment named "${name.name}"; one is written when a deletion ends`,
    );
  return fromJson(ReceiptSchema, document, { ignoreUnknownFields: true });
}

/**
 * The deletion of a child that was Ready opens with an event that has no message. Later waits have the same reason,
 * and say what they wait for. For any other child, the time of the Environment's deletion has to serve.
 */
function sinceDeletion(events: Event[], deleteTime: Timestamp): Event[] {
  const opening = events.findLastIndex(({ reason, message }) => reason === 'Deleting' && !message);
  return events.filter(({ time, change }, index) => {
    const isLater = time !== undefined && timestampMs(time) >= timestampMs(deleteTime);
    // A child that is wound down removes some objects before its own deletion opens.
    return opening < 0 ? isLater : index > opening || (isLater && change?.action === 'delete');
  });
}

/**
 * Drops what children keep in the cluster, since it goes with the cluster. An imported one stays. A step with
 * an id is about something outside the cluster.
 */
export function withoutClusterContents({ spec }: Environment, steps: readonly Change[]): Change[] {
  const doomed = CHILD_DESCRIPTORS.filter(
    ({ livesInCluster }) => livesInCluster && !isImported(spec.provider),
  );
  const isInCluster = ({ resource, id }: Change): boolean =>
    !id && doomed.some(({ kind }) => resource.startsWith(`${kind.name}/`));
  return steps.filter((step) => step.action !== 'keep' || !isInCluster(step));
}

/**
 * The Environment's own record goes before its children's, so that no pass takes their absence for a
 * finished stage of a teardown. The receipt comes first, and says whose children are left to forget.
 */
export async function forgetEnvironment(
  environment: Environment,
  drop: () => Promise<Environment>,
  client: Client<Environment>,
  manager: ChildManager,
): Promise<Environment> {
  const existing = await manager.listAll(environment);
  const memo = (await client.load(environment.metadata))?.memo ?? {};
  const untouched = new Set(
    existing.all.filter((child) => !isDeleting(child)).map(({ metadata }) => metadata.uid),
  );
  const deleted = deletedChildrenOf(memo).filter(({ uid }) => !untouched.has(uid));
  const receipt = await receiptOf(environment, deleted, manager);
  const kept = [...receipt.kept, ...inTeardownOrder(existing.all).flatMap(leftInCloud)];
  await storeReceipt(client, environment, { ...receipt, kept, forgotten: true });
  const gone = await drop();
  await forgetChildren(environment, manager).catch((error: unknown) => {
    throw wrap(error, `${referenceTo(environment)} is forgotten, and its children follow by themselves`);
  });
  return gone;
}

/** For a key whose Environment is gone: finishes what a crash or an outage left of forgetting it. */
export async function finishForgetting(
  { namespace, name }: ResourceName,
  client: Client<Environment>,
  manager: ChildManager,
): Promise<void> {
  const receipt = await unlessNotFound(readReceipt(client, { namespace, name }));
  if (!receipt?.forgotten) return;
  await forgetChildren(
    makeResource(client.kind, { metadata: { namespace, name, uid: receipt.uid } }),
    manager,
  );
}

/** The first to be torn down are forgotten last, since a pass of a deletion may still be running. */
async function forgetChildren(owner: Environment, manager: ChildManager): Promise<void> {
  const existing = await manager.listAll(owner);
  for (const { kind, metadata } of inTeardownOrder(existing.all).reverse()) {
    const request = { namespace: metadata.namespace, name: metadata.name, ownerUid: owner.metadata.uid };
    await unlessNotFound(manager.sourceOf(kind).api.delete({ ...request, forget: true }));
  }
}

function leftInCloud(child: Resource): Change[] {
  const id = descriptorOf(child.kind).cloudId?.(child);
  if (id === undefined) return [];
  const cidr = 'cidr' in child.status ? String(child.status.cidr) : '';
  return [
    keptRecord(referenceTo(child), id, cidr ? `forgotten; ${cidr} is no longer reserved` : 'forgotten'),
  ];
}
