import { setTimeout as sleep } from 'node:timers/promises';
import { lazy } from '@slipway/controller';
import { isConflict } from '@slipway/errors';
import { editBindings, type IamPolicy, POLICY_VERSION, type PolicyEdit } from './iam-policy.js';
import { nameOfLink, networkPath, type OperationRef, segment } from './names.js';
import { allPages, type Session } from './session.js';

export const IAM_API = 'iam.googleapis.com';
const POLICY_RETRY = { tries: 5, firstPauseMs: 100 };

/** The APIs that an environment on GCP needs. */
export const REQUIRED_APIS: readonly string[] = [
  'compute.googleapis.com',
  'servicenetworking.googleapis.com',
  'cloudresourcemanager.googleapis.com',
  'file.googleapis.com',
  'container.googleapis.com',
  IAM_API,
];

export class ServiceUsage {
  constructor(private readonly session: Session) {}

  /** Those of `apis` that are off, in one call. */
  async disabledAmong(apis: readonly string[]): Promise<string[]> {
    const parent = `projects/${await this.session.project()}`;
    const request = { parent, names: apis.map((api) => `${parent}/services/${segment(api)}`) };
    type Answer = { services: { name: string; state: string }[] };
    const [{ services }] = await this.session.underWay.getOrRepeat(apis.join(), () =>
      this.session.sdk<Answer>('ServiceUsage', 'batchGetServices', 'services.batchGet', request),
    );
    return apis.filter(
      (api) => !services.some(({ name, state }) => nameOfLink(name) === api && state === 'ENABLED'),
    );
  }

  /** Enables up to 20 APIs in one operation: all of them, or none. */
  async enableAll(serviceIds: readonly string[]): Promise<OperationRef> {
    const request = { parent: `projects/${await this.session.project()}`, serviceIds };
    const [{ name }] = await this.session.sdk<{ name: string }>(
      'ServiceUsage',
      'batchEnableServices',
      'services.batchEnable',
      request,
    );
    return `serviceusage:${name}`;
  }
}

export class ResourceManager {
  /** This process's edits of the policy take turns, so that they race only with other writers. */
  private lastEdit: Promise<unknown> = Promise.resolve();

  constructor(private readonly session: Session) {}

  /** Read once, as neither part can change. Fails as `ApiDisabled` until Resource Manager's API is on. */
  readonly identity = lazy(async (): Promise<{ projectId: string; projectNumber: string }> => {
    const path = `v3/projects/${await this.session.project()}`;
    const { name, projectId } = await this.get<{ name: string; projectId: string }>('projects.get', path);
    return { projectId, projectNumber: nameOfLink(name) };
  });

  /** The tags on a network and those it inherits, by `PARENT/KEY`. Takes the network's numeric `id`, in any project. */
  async networkTags(networkId: string, project?: string): Promise<{ namespacedTagKey: string }[]> {
    const parent = `//compute.googleapis.com/${networkPath(project ?? (await this.session.project()), networkId)}`;
    return allPages('effectiveTags', (pageToken) =>
      this.get('effectiveTags.list', 'v3/effectiveTags', { parent, pageToken }),
    );
  }

  async getPolicy(): Promise<IamPolicy> {
    return this.post('getIamPolicy', { options: { requestedPolicyVersion: POLICY_VERSION } }, false);
  }

  /** Reads the policy and writes it back edited, and starts again if someone else wrote in between. */
  editPolicy(edit: PolicyEdit): Promise<void> {
    const editing = this.lastEdit.then(() => this.editUntilAccepted(edit));
    this.lastEdit = Promise.allSettled([editing]);
    return editing;
  }

  /** Those of `permissions` that the identity lacks on the project. */
  async deniedAmong(permissions: readonly string[]): Promise<string[]> {
    const held = await this.post<{ permissions?: string[] }>('testIamPermissions', { permissions }, false);
    return permissions.filter((permission) => !held.permissions?.includes(permission));
  }

  private async editUntilAccepted(edit: PolicyEdit): Promise<void> {
    for (let tries = 1; ; tries++) {
      const policy = await this.getPolicy();
      const bindings = editBindings(policy, edit);
      if (!bindings) return;
      try {
        // The mask leaves the audit configuration as it is.
        const edited = { version: POLICY_VERSION, etag: policy.etag, bindings };
        await this.post('setIamPolicy', { policy: edited, updateMask: 'bindings,etag' }, true);
        return;
      } catch (error) {
        if (!isConflict(error) || tries === POLICY_RETRY.tries) throw error;
        await sleep(Math.random() * POLICY_RETRY.firstPauseMs * 2 ** tries);
      }
    }
  }

  private async post<T>(method: string, body: object, write: boolean): Promise<T> {
    const path = `v3/projects/${await this.session.project()}:${method}`;
    return this.session.rest('cloudresourcemanager', `projects.${method}`, path, { body, write });
  }

  private get<T>(action: string, path: string, query?: Record<string, string | undefined>): Promise<T> {
    return this.session.rest('cloudresourcemanager', action, path, { query });
  }
}
