import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { clone } from '@bufbuild/protobuf';
import { fieldWalker } from '@slipway/api';
import { type Config, ConfigSchema } from '@slipway/api/config';
import { invalidField, SlipwayError } from '@slipway/errors';
import type { SandboxOptions } from '@slipway/sandbox';
import type { Lifetime } from '@slipway/service/command/lifetime';
import { parseList, remark } from '@slipway/service/command/terminal';
import { type Command, Option } from 'commander';
import { parseDuration, wordsOf } from '../options.js';
import { publish, readSandboxRecord, type SandboxRecord, sandboxRecordPath } from './data-directory.js';

export type SandboxFlags = Pick<SandboxOptions, 'clouds' | 'clusters' | 'durations' | 'port'> & {
  readonly readLag?: number;
};

const CLOUD_VARIABLE = /^(AWS_|GOOGLE_|GCLOUD_|GCE_|CLOUDSDK_|SLIPWAY_GCP_|KUBECONFIG$)/;

export function addSandboxFlags(command: Command): void {
  const options = [
    new Option('--clouds <names>', 'aws, gcp or both (default: aws,gcp)').argParser(wordsOf(['aws', 'gcp'])),
    new Option(
      '--clusters <kind>',
      'real API servers (default), full clusters that run pods, or light stand-ins',
    ).choices(['real', 'full', 'light']),
    new Option('--durations <list>', 'how long operations take, such as 1s,eks:CreateCluster=20s').argParser(
      parseDurations,
    ),
    new Option('--read-lag <duration>', 'how long new objects stay invisible').argParser(parseDuration),
  ];
  for (const option of options) command.addOption(option.helpGroup('Sandbox:'));
}

export function hasSandboxFlags({ clouds, clusters, durations, readLag }: SandboxFlags): boolean {
  return [clouds, clusters, durations, readLag].some((value) => value !== undefined);
}

function parseDurations(text: string, earlier?: Record<string, number>): Record<string, number> {
  const entries = parseList(text).map((entry) => {
    const equals = entry.indexOf('=');
    return [equals < 0 ? 'default' : entry.slice(0, equals), parseDuration(entry.slice(equals + 1))] as const;
  });
  return { ...earlier, ...Object.fromEntries(entries) };
}

/** Takes the user's cloud credentials and endpoints out of this process, and out of those it starts. */
export function forgetRealClouds(env: NodeJS.ProcessEnv = process.env): void {
  for (const name of Object.keys(env)) if (CLOUD_VARIABLE.test(name)) Reflect.deleteProperty(env, name);
}

/** Starts the data directory's sandbox, whose role the caller has claimed. */
export async function hostSandbox(
  lifetime: Lifetime,
  dataDir: string,
  flags: SandboxFlags,
): Promise<SandboxRecord> {
  rmSync(sandboxRecordPath(dataDir), { force: true });
  const { startSandbox } = await import('@slipway/sandbox');
  const { clouds, clusters, durations, port, readLag: readLagMs } = flags;
  const sandbox = await startSandbox({ clouds, clusters, durations, port, readLagMs, onProgress: remark });
  lifetime.defer(() => sandbox.stop());
  const record = {
    id: randomUUID(),
    aws: sandbox.aws,
    gcp: sandbox.gcp,
    sandbox: sandbox.control,
    env: sandbox.env,
  };
  lifetime.defer(publish(sandboxRecordPath(dataDir), record));
  return record;
}

/** The sandbox that another process runs in the data directory, or else a new one. */
export async function joinOrHostSandbox(
  lifetime: Lifetime,
  dataDir: string,
  flags: SandboxFlags,
): Promise<SandboxRecord> {
  while (!(await lifetime.claim(dataDir, 'sandbox'))) {
    if (hasSandboxFlags(flags)) {
      const message = `a sandbox already runs in ${dataDir}; give its options to \`slipway sandbox up\``;
      throw new SlipwayError('FailedPrecondition', message);
    }
    const record = readSandboxRecord(dataDir);
    if (record) return record;
    await sleep(200);
  }
  return hostSandbox(lifetime, dataDir, flags);
}

/** Settings that would lead past the sandbox, to a real cloud or cluster. */
const REAL_CLOUD_SETTINGS = /^(keyFile|accessToken|endpoint|kubeconfig\w*)$/;
const walkRealCloudSettings = fieldWalker(({ jsonName }) => REAL_CLOUD_SETTINGS.test(jsonName));

/** The configuration as it applies to a sandbox, with a database apart from the real one. */
export function sandboxConfig(given: Config, dataDir: string, readLagMs = 0): Config {
  if (given.databaseUrl) {
    const description =
      'cannot go with --sandbox, whose made-up resources must stay out of a real database; unset it';
    throw invalidField('databaseUrl', description);
  }
  const config = clone(ConfigSchema, given);
  walkRealCloudSettings(ConfigSchema, config, (holder, field) => holder.clear(field));
  // `tls.keyFile` matches the pattern too, but it is the servers' own key, and is kept.
  config.tls = given.tls;
  config.dataDir = join(dataDir, 'sandbox');
  config.visibilitySeconds ||= 1 + Math.ceil(readLagMs / 1000);
  // The sandbox throttles nothing unless it is asked to.
  config.cloudRates = { all: 100_000, ...config.cloudRates };
  return config;
}

/** Drops a database that describes another sandbox's cloud. True if there was one. */
export function bindDatabase(directory: string, sandboxId: string): boolean {
  const marker = join(directory, 'sandbox-id');
  const previous = existsSync(marker) ? readFileSync(marker, 'utf8') : undefined;
  if (previous === sandboxId) return false;
  const database = join(directory, 'database');
  if (previous === undefined && existsSync(database)) {
    throw invalidField('dataDir', `${database} is not a sandbox's; choose another directory`);
  }
  rmSync(database, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  writeFileSync(marker, sandboxId);
  return previous !== undefined;
}
