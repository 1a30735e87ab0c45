import type { DescField, DescMessage, Message } from '@bufbuild/protobuf';
import type { Path, ReflectMessage } from '@bufbuild/protobuf/reflect';
import { createValidator, type Validator } from '@bufbuild/protovalidate';
import {
  API_VERSION,
  fieldWalker,
  joinPath,
  type Kind,
  optionsOf,
  partSchema,
  type Resource,
  walkMessages,
} from '@slipway/api';
import type { Violation } from '@slipway/errors';
import { describeRule } from './rule-messages.js';
import { findOversized, shortList } from './sizes.js';

let validator: Validator | undefined;

/** Every field that breaks a rule of its proto, or that this release does not know. */
export function validateMessage(schema: DescMessage, message: Message, root = ''): Violation[] {
  // Made on first use, since most commands never need it.
  validator ??= createValidator();
  const result = validator.validate(schema, message);
  if (result.kind === 'error') throw result.error;
  const broken = (result.violations ?? []).map(({ field, ruleId, message: text, forKey }) => ({
    field: printPath(field, root),
    description: (forKey ? 'the key ' : '') + describeRule(ruleId, text),
  }));
  return shortList([...broken, ...findUnknownFields(schema, message, root)]);
}

/** The faults that can be found in a document offline. If a field is too large, only such fields are named. */
export function validateResource<R extends Resource>(kind: Kind<R>, resource: R): Violation[] {
  const document = { ...resource, status: undefined };
  const oversized = findOversized(kind.schema, document);
  if (oversized.length > 0) return oversized;
  const expect = (field: 'apiVersion' | 'kind', value: string): Violation[] =>
    resource[field] === value ? [] : [{ field, description: `must be "${value}"` }];
  const provider = 'provider' in resource.spec ? String(resource.spec.provider) : '';
  return shortList([
    ...expect('apiVersion', API_VERSION),
    ...expect('kind', kind.name),
    ...validateMessage(kind.schema, document),
    ...checkAnnotations(resource),
    ...(provider ? findForeignFields(partSchema(kind, 'spec'), resource.spec, provider) : []),
    ...(kind.check?.(resource) ?? []),
  ]);
}

/** The limit is that of Kubernetes. */
function checkAnnotations({ metadata }: Resource): Violation[] {
  const bytes = Buffer.byteLength(Object.entries(metadata.annotations).flat().join(''));
  const description = 'may be at most 256 KiB in all; remove some';
  return bytes > 256 * 1024 ? [{ field: 'metadata.annotations', description }] : [];
}

const walkOfOneProvider = fieldWalker((field) => optionsOf(field).onlyOn !== undefined);

/** The fields that are set although their `only_on` option names another provider. */
function findForeignFields(schema: DescMessage, spec: Message, provider: string): Violation[] {
  const found: Violation[] = [];
  const visit = (holder: ReflectMessage, field: DescField, path: string): void => {
    const { onlyOn = provider } = optionsOf(field);
    if (onlyOn === provider || !holder.isSet(field)) return;
    const description = `applies only when the provider is ${onlyOn}; remove it`;
    found.push({ field: joinPath(path, field.jsonName), description });
  };
  walkOfOneProvider(schema, spec, visit, 'spec');
  return found;
}

/** Dropping a newer caller's fields would quietly change what it asked for. */
export function findUnknownFields(schema: DescMessage, message: Message, root: string): Violation[] {
  const found: Violation[] = [];
  const visit = (desc: DescMessage, { $unknown = [] }: Message, path: string): void => {
    for (const { no } of $unknown) {
      const description = `is not a field of ${desc.name} in this release; remove it, or upgrade the service`;
      found.push({ field: joinPath(path, `#${no}`), description });
    }
  };
  walkMessages(schema, message, visit, root);
  return found;
}

function printPath(path: Path, root: string): string {
  return path.reduce((text, element) => {
    if (element.kind === 'list_sub') return `${text}[${element.index}]`;
    if (element.kind === 'map_sub') return `${text}[${JSON.stringify(String(element.key))}]`;
    return joinPath(text, element.kind === 'field' ? element.jsonName : element.name);
  }, root);
}
