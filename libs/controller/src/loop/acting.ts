import { create, toJson } from '@bufbuild/protobuf';
import {
  type Change,
  ChangeSchema,
  copyResource,
  type Kind,
  partSchema,
  referenceTo,
  type Resource,
  type Secrets,
  withDefaults,
} from '@slipway/api';
import { hashOf } from '@slipway/change-detection';
import { hadNoEffect, unavailable } from '@slipway/errors';
import type { Logger } from '@slipway/telemetry';
import type { EventInit } from '../events.js';
import type { Pass } from '../pass.js';
import type { Probing } from '../probes.js';
import type { Acting, Reconciler, StepChange } from './reconciler.js';

/** The loop's own notes, kept in the memo under `loop`. */
export interface LoopNotes {
  /** The fingerprint of the spec that last reached Ready. */
  readonly converged?: string;
  /** The spec that last came to rest in Warning, with the changes that it still waited for. */
  readonly settled?: { readonly fingerprint: string; readonly outstanding: readonly string[] };
  /** What the resource followed besides its spec when it was last Ready. */
  readonly basis?: string;
  /** When an owned resource last failed while it had a permission. */
  readonly failedAt?: number;
  /** The fingerprint of the spec that last passed preflight. */
  readonly checked?: string;
  /** When each create without a client token was last sent, by role. */
  readonly intents?: Readonly<Record<string, number>>;
  /** When any create was last sent. */
  readonly createdAt?: number;
  /** The last step that was recorded as an event, so that a repeat is not. */
  readonly lastStep?: string;
}

export function loopNotes(memo: object): LoopNotes {
  return (memo as { loop?: LoopNotes }).loop ?? {};
}

/** The changes that this spec still waits for; undefined if it has not come to rest yet. */
export function outstandingOf(
  { converged, settled }: LoopNotes,
  fingerprint: string,
): readonly string[] | undefined {
  if (converged === fingerprint) return [];
  return settled?.fingerprint === fingerprint ? settled.outstanding : undefined;
}

/** Stands for what the spec asks of the cloud. Pausing or changing the drift policy asks nothing new. */
export function fingerprintOf<R extends Resource>(kind: Kind<R>, { spec, metadata }: R): string {
  const schema = partSchema(kind, 'spec');
  const unset: Record<string, unknown> = create(schema);
  const asked = { ...spec, paused: false, driftPolicy: '' };
  for (const field of kind.advisoryFields ?? []) Reflect.set(asked, field, unset[field]);
  return hashOf([toJson(schema, asked), metadata.secretDigest]);
}

export function withSpecDefaults<R extends Resource>(kind: Kind<R>, resource: R): R {
  return { ...resource, spec: withDefaults(partSchema(kind, 'spec'), resource.spec) };
}

export function toChange(
  resource: Resource,
  { impact = 'in-place', fields = [], ...rest }: StepChange,
): Change {
  return create(ChangeSchema, { ...rest, impact, fields: [...fields], resource: referenceTo(resource) });
}

/** Whether what the resource follows has changed since it was last Ready. */
export function hasNewBasis(notes: LoopNotes, basis: string | undefined): boolean {
  return basis !== undefined && notes.basis !== undefined && basis !== notes.basis;
}

/** What a reconciler's steps may do during one pass. */
export class ActingPass implements Acting<Resource> {
  readonly resource: Resource;
  readonly status: Resource['status'];
  readonly fingerprint: string;
  readonly converged: boolean;
  readonly background: boolean;
  readonly log: Logger;
  /** No read of this pass is older. */
  private readonly startedAt = Date.now();

  constructor(
    readonly reconciler: Reconciler<Resource, unknown>,
    readonly stored: Resource,
    readonly pass: Pass<Resource>,
    readonly visibilityMs: number,
  ) {
    const { kind } = pass.client;
    this.resource = withSpecDefaults(kind, stored);
    this.status = copyResource(kind, stored).status;
    this.fingerprint = fingerprintOf(kind, stored);
    this.converged = this.notes.converged === this.fingerprint;
    this.background = pass.background;
    this.log = pass.log;
  }

  get memo(): object {
    return this.pass.memo;
  }

  get notes(): LoopNotes {
    return loopNotes(this.pass.memo);
  }

  readonly secrets = (): Secrets => this.pass.secrets();
  readonly remember = (notes: object): Promise<void> => this.pass.remember(notes);
  readonly record = (event: EventInit): Promise<void> => this.pass.record(event);
  readonly assertHeld = (): void => this.pass.assertHeld();

  readonly enqueueAfter = (ms: number, probing?: Probing): void => {
    this.pass.enqueueAfter(ms);
    this.pass.probing ??= probing;
  };

  readonly saveStatus = async (): Promise<void> => {
    await this.pass.client.saveStatus(this.resource, this.status);
  };

  note(notes: LoopNotes): Promise<void> {
    return this.pass.remember({ loop: { ...this.notes, ...notes } });
  }

  readonly createOnce = async <T>(role: string, create: () => Promise<T>): Promise<T> => {
    if (this.hiddenForMs(this.notes.intents?.[role]) > 0) {
      throw unavailable('AwaitingVisibility', `waiting for the cloud to show whether ${role} was created`);
    }
    await this.setIntent(role, Date.now());
    try {
      this.assertHeld();
      const created = await create();
      // The window counts from the answer, since the call itself may have been slow.
      await this.setIntent(role, Date.now());
      return created;
    } catch (error) {
      await this.setIntent(role, hadNoEffect(error) ? undefined : Date.now());
      throw error;
    }
  };

  /** How long after the start of this pass something created at `sentAt` may be missing from reads. */
  hiddenForMs(sentAt: number | undefined): number {
    // Not from now: a pass that waits for its rate budget acts long after it has read.
    return sentAt === undefined ? 0 : sentAt + this.visibilityMs - this.startedAt;
  }

  private setIntent(role: string, sentAt: number | undefined): Promise<void> {
    const open = Object.entries(this.notes.intents ?? {}).filter(
      ([other, at]) => other !== role && this.hiddenForMs(at) > 0,
    );
    if (sentAt === undefined) return this.note({ intents: Object.fromEntries(open) });
    return this.note({ intents: Object.fromEntries([...open, [role, sentAt]]), createdAt: sentAt });
  }
}
