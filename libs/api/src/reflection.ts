import { createHash } from 'node:crypto';
import { type DescField, type DescMessage, getOption, type Message, ScalarType } from '@bufbuild/protobuf';
import { reflect, type ReflectMessage } from '@bufbuild/protobuf/reflect';
import { copyMessage } from './copy.js';
import { defaults_to, on_change, on_remove, only_on } from './gen/slipway/common/v1/options_pb.js';
import type { Impact } from './resource.js';

/** What a field declares in its proto; see slipway/common/v1/options.proto. */
export interface FieldOptions {
  readonly onChange: Impact | undefined;
  readonly onRemove: Impact | undefined;
  readonly defaultsTo: string | undefined;
  readonly onlyOn: string | undefined;
  /** Write-only: marked `debug_redact`. */
  readonly secret: boolean;
}

/** Works a fact out once for each descriptor, since decoding options is slow. */
export function perDescriptor<D extends object, T>(derive: (descriptor: D) => T): (descriptor: D) => T {
  const known = new WeakMap<D, T>();
  return (descriptor) => {
    if (!known.has(descriptor)) known.set(descriptor, derive(descriptor));
    return known.get(descriptor) as T;
  };
}

export const optionsOf = perDescriptor((field: DescField): FieldOptions => ({
  onChange: (getOption(field, on_change) || undefined) as Impact | undefined,
  onRemove: (getOption(field, on_remove) || undefined) as Impact | undefined,
  defaultsTo: getOption(field, defaults_to) || undefined,
  onlyOn: getOption(field, only_on) || undefined,
  secret: field.proto.options?.debugRedact ?? false,
}));

type NestingField = DescField & { readonly message: DescMessage };

const nestingFieldsOf = perDescriptor(({ fields }: DescMessage) =>
  fields.filter((field): field is NestingField => field.message?.typeName.startsWith('google.') === false),
);

export function joinPath(path: string, name: string): string {
  return path ? `${path}.${name}` : name;
}

type Visit = (desc: DescMessage, message: Message, path: string) => void;

function walk(
  desc: DescMessage,
  message: Message,
  path: string,
  visit: Visit,
  innerFieldsOf: (desc: DescMessage) => readonly NestingField[],
): void {
  visit(desc, message, path);
  for (const field of innerFieldsOf(desc)) {
    // Reflection would wrap every value. No message of ours has a oneof, so each field is a property.
    const value = Reflect.get(message, field.localName) as
      Message | Message[] | Record<string, Message> | undefined;
    if (!value) continue;
    const here = joinPath(path, field.jsonName);
    if (field.fieldKind === 'message') walk(field.message, value as Message, here, visit, innerFieldsOf);
    else {
      const entries = Array.isArray(value)
        ? value.entries()
        : Object.entries(value as Record<string, Message>);
      for (const [key, entry] of entries)
        walk(field.message, entry, `${here}[${JSON.stringify(key)}]`, visit, innerFieldsOf);
    }
  }
}

/** Visits a message and then each one inside it, with its path in the JSON form. */
export function walkMessages(schema: DescMessage, message: Message, visit: Visit, root = ''): void {
  walk(schema, message, root, visit, nestingFieldsOf);
}

/** `holder` is the message that has the field, set or not, and `path` is that message's. */
type VisitField = (holder: ReflectMessage, field: DescField, path: string) => void;

/** A walk over the fields that `isWanted` picks. It enters no message that cannot hold one. */
export function fieldWalker(
  isWanted: (field: DescField) => boolean,
): (schema: DescMessage, message: Message, visit: VisitField, root?: string) => void {
  const wantedOf = perDescriptor(({ fields }: DescMessage) => fields.filter(isWanted));
  const holdsAny = (desc: DescMessage, around: readonly DescMessage[]): boolean =>
    !around.includes(desc) &&
    (wantedOf(desc).length > 0 ||
      nestingFieldsOf(desc).some((field) => holdsAny(field.message, [...around, desc])));
  const innerFieldsOf = perDescriptor((desc: DescMessage) =>
    nestingFieldsOf(desc).filter((field) => holdsAny(field.message, [])),
  );
  return (schema, message, visit, root = '') => {
    const visitFields: Visit = (desc, inner, path) => {
      let holder: ReflectMessage | undefined;
      for (const field of wantedOf(desc)) visit((holder ??= reflect(desc, inner)), field, path);
    };
    walk(schema, message, root, visitFields, innerFieldsOf);
  };
}

const walkDefaults = fieldWalker((field) => optionsOf(field).defaultsTo !== undefined);
const walkSecrets = fieldWalker((field) => optionsOf(field).secret);

/** The value that a field left out stands for, if its proto declares one. */
export function defaultOf(field: DescField): string | number | boolean | undefined {
  const text = optionsOf(field).defaultsTo;
  if (text === undefined || field.scalar === ScalarType.STRING) return text;
  return field.scalar === ScalarType.BOOL ? text === 'true' : Number(text);
}

/** A copy with every declared default filled in. Absent messages stay absent. */
export function withDefaults<M extends Message>(schema: DescMessage, message: M): M {
  const copy = copyMessage(message);
  walkDefaults(schema, copy, (holder, field) => {
    if (!holder.isSet(field)) holder.set(field, defaultOf(field));
  });
  return copy;
}

/** The values of a spec's write-only fields, by path, such as `imported.kubeconfig`. */
export type Secrets = Readonly<Record<string, string>>;

/** A copy of the spec without its write-only fields, and what they held. */
export function splitSecrets<M extends Message>(schema: DescMessage, spec: M): { spec: M; secrets: Secrets } {
  const copy = copyMessage(spec);
  const secrets: Record<string, string> = {};
  walkSecrets(schema, copy, (holder, field, path) => {
    if (field.fieldKind !== 'scalar' || !holder.isSet(field)) return;
    secrets[joinPath(path, field.jsonName)] = String(holder.get(field));
    holder.clear(field);
  });
  return { spec: copy, secrets };
}

/** What `metadata.secretDigest` holds once these are stored. */
export function digestSecrets(secrets: Secrets): string {
  if (Object.keys(secrets).length === 0) return '';
  return createHash('sha256').update(JSON.stringify(secrets)).digest('hex').slice(0, 16);
}
