import type { Impact, PlanOptions, Resource, Secrets } from '@slipway/api';
import type { Logger } from '@slipway/telemetry';
import type { EventInit } from '../events.js';
import type { Probing } from '../probes.js';
import type { Outcome } from './outcome.js';

/**
 * What a kind must supply to be kept right. Plans, drift reports and passes all call `observe` and
 * `compare`, so a plan cannot disagree with what a pass does.
 *
 * `O` is what was observed. `M` is the memo: private JSON notes that survive restarts.
 */
export interface Reconciler<R extends Resource, O, M extends object = object> {
  /** Reads only. */
  observe(reading: Reading<R, M>): Promise<O>;
  /** Pure. Every step still needed to match the spec, in order. */
  compare(resource: R, observed: O): Step<R, M>[];
  /** Pure. Every step still needed to remove what was made. The record goes once none can act. */
  compareDeletion(resource: R, observed: O): Step<R, M>[];
  /** Pure. Copies facts into the status after the steps have run, however they ended. */
  describe?(status: R['status'], observed: O, resource: R): void;
  /**
   * Pure. What the resource follows besides its spec, such as its network's zones. When that changes,
   * the steps that it calls for are a change to make, and not drift.
   */
  basisOf?(observed: O): string | undefined;
  /** Pure. What the status will say, for the plans of resources that build on this one. */
  factsOf?(observed: O): Record<string, string> | undefined;
  /** Pure. What every plan should mention, even one that changes nothing. */
  warningsOf?(observed: O): Finding[];
  /** Live checks, all at once. They run in each plan, and before the first write for a new spec. */
  preflight?(reading: Reading<R, M>, observed: O): Promise<Finding[]>;
  /**
   * Reads only. The objects that a record of this name may have made, whoever owns them now. It is asked
   * before the first create, and while the record is in doubt. `observed` is missing if `observe` failed.
   */
  findFormer?(reading: Reading<R, M>, observed: O | undefined): Promise<FormerObject[]>;
  /** Its former objects can be compared with the spec even in a plan whose prerequisites are pending. */
  readonly needsNoPlaceholders?: boolean;
}

/** The main cloud object of a resource, as its tags describe it. */
export interface FormerObject {
  readonly owner: { readonly installation: string; readonly uid: string };
  /** The namespace that it is known to be for. Empty if nothing tells. */
  readonly namespace: string;
  /** As in a step's change. */
  readonly object: string;
  readonly id: string;
  /** A deletion left it on purpose, so it is mentioned and not taken back. */
  readonly retained?: boolean;
}

export interface Reading<R extends Resource, M extends object = object> {
  /** With the defaults that its proto declares filled in. */
  readonly resource: R;
  readonly memo: Readonly<Partial<M>>;
  readonly log: Logger;
  /** Set in a plan, where the resource may not be stored at all. */
  readonly plan?: PlanOptions;
  /** A periodic check that nobody waits for, which may share reads with others. */
  readonly background: boolean;
  /** The resource has been Ready with this very spec, so any difference is drift. */
  readonly converged: boolean;
  /** The spec's write-only fields. */
  secrets(): Secrets;
}

export interface Acting<R extends Resource, M extends object = object> extends Reading<R, M> {
  /** The status to be. It is stored when the pass ends, even after an error. */
  readonly status: R['status'];
  /** Stores the status now, for a value that must be durable before the next write. */
  saveStatus(): Promise<void>;
  /** Merges notes into the memo and stores it now. Undefined removes a note. */
  remember(notes: Partial<M>): Promise<void>;
  record(event: EventInit): Promise<void>;
  /** Brings the next pass forward, whatever the outcome, and further if the probe finds a change. */
  enqueueAfter(ms: number, probing?: Probing): void;
  /** The loop calls this before each step. Call it between the writes of one step. */
  assertHeld(): void;
  /**
   * For a create that takes no client token, once `observe` found nothing for `role`. The intent is
   * stored first, and `create` is not repeated while an earlier attempt may still become visible;
   * instead the pass ends as waiting. An error that is neither transient nor internal is a refusal,
   * as is throttling, and clears the intent.
   */
  createOnce<T>(role: string, create: () => Promise<T>): Promise<T>;
}

export interface StepChange {
  /** Such as `subnet private/eu-west-1a`. */
  readonly object: string;
  readonly action: 'create' | 'update' | 'delete' | 'keep' | 'adopt';
  /** Defaults to `in-place`. */
  readonly impact?: Exclude<Impact, 'immutable'>;
  readonly fields?: readonly { path: string; from: string; to: string }[];
  readonly id?: string;
  readonly note?: string;
  readonly nodes?: number;
  readonly batchSize?: number;
  /** For `adopt`: false if the object is known to be for the resource's namespace. By default it is not. */
  readonly unclaimed?: boolean;
  /** For `adopt`: the spec does not describe the object, so it cannot be out of date and the record is not put in doubt. */
  readonly attached?: boolean;
}

/**
 * Steps run in order until one gives an outcome; if none does, the resource is Ready. A step may
 * write what it made into the observation, for later steps and for `describe`.
 */
export interface Step<R extends Resource, M extends object = object> {
  /** What plans, drift reports and receipts show. Leave it out for waiting and bookkeeping. */
  readonly change?: StepChange;
  /** Return nothing to go on to the next step. */
  readonly act?: (acting: Acting<R, M>) => Promise<Outcome | undefined> | Promise<void>;
  /** Ends the pass here, after `act` if there is one. A plan shows a failure as a problem. */
  readonly outcome?: Outcome;
  /** Day-to-day work, such as draining a node, that goes on when drift is only reported. */
  readonly routine?: boolean;
}

/** What a preflight check found. A check that we may not run is a warning. */
export interface Finding {
  readonly severity: 'error' | 'warning';
  readonly reason: string;
  readonly message: string;
}
