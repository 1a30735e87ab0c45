import { type DescField, type DescMessage, getOption, ScalarType } from '@bufbuild/protobuf';
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import {
  field as fieldRules,
  type FieldRules,
} from '@bufbuild/protovalidate/gen/buf/validate/validate_pb.js';
import { joinPath, perDescriptor } from '@slipway/api';
import type { Violation } from '@slipway/errors';

/** For a list or map whose proto sets no limit. */
const DEFAULT_ENTRIES = 256;
/** Shorter text is cheap to check, so a lower limit in the proto is reported with the other faults. */
const DEFAULT_CHARACTERS = 4096;
/** In all lists and maps of a request. A full spec has a quarter of this, and a status has no other limit. */
const TOTAL_ENTRIES = 50_000;
/** As many as fit into 256 KiB of JSON, which is the most that add-on values or a patch may be. */
const FREE_FORM_VALUES = 128 * 1024;
const FREE_FORM_DEPTH = 64;

const TOO_MANY_IN_ALL = `has too many entries; a request may hold ${TOTAL_ENTRIES} in all`;
const MAX_OVERSIZED = 10;
const MAX_VIOLATIONS = 100;
const MAX_FIELD_LENGTH = 400;
const MAX_DESCRIPTION_LENGTH = 1000;

/**
 * The fields that are too large to be checked any further. Every other check may rely on these limits,
 * so run this one first. It takes a message or its JSON form, and skips values of the wrong type.
 */
export function findOversized(schema: DescMessage, message: unknown, root = ''): Violation[] {
  const found: Violation[] = [];
  let room = TOTAL_ENTRIES;

  function visitMessage(desc: DescMessage, value: unknown, path: string, inStatus: boolean): void {
    if (!isObject(value)) return;
    const visit = (field: DescField, given: unknown): void => {
      const isStatus = inStatus || (path === '' && field.name === 'status');
      if (room >= 0) visitField(field, given, joinPath(path, field.jsonName), isStatus);
    };
    // Most fields are not set, so this goes by the value's keys.
    const fields = fieldsByName(desc);
    for (const key in value) {
      const field = value[key] ? fields.get(key) : undefined;
      if (field) visit(field, value[key]);
    }
  }

  function visitField(field: DescField, value: unknown, path: string, inStatus: boolean): void {
    if (field.fieldKind !== 'list' && field.fieldKind !== 'map') visitValue(field, value, path, inStatus);
    else if (isObject(value)) visitEntries(field, value, path, inStatus);
  }

  function visitEntries(field: DescField, entries: object, path: string, inStatus: boolean): void {
    const keys = Array.isArray(entries) ? [] : Object.keys(entries);
    const count = Array.isArray(entries) ? entries.length : keys.length;
    if (!inStatus && count > limitsOf(field).entries) {
      refuse(path, describeTooMany(field));
    } else if (keys.some((key) => key.length > DEFAULT_CHARACTERS)) {
      refuse(path, 'has a key that is far too long');
    } else if ((room -= count) < 0) {
      refuse(path, TOO_MANY_IN_ALL);
    } else {
      for (const [key, entry] of Array.isArray(entries) ? entries.entries() : Object.entries(entries))
        visitValue(field, entry, `${path}[${JSON.stringify(key)}]`, inStatus);
    }
  }

  function visitValue(field: DescField, value: unknown, path: string, inStatus: boolean): void {
    if (field.message && !isWellKnown(field.message)) {
      visitMessage(field.message, value, path, inStatus);
    } else if (!inStatus) {
      const fault = field.message ? faultOfFreeForm(value) : faultOfText(field, value);
      if (fault) refuse(path, fault);
    }
  }

  function refuse(field: string, description: string): void {
    if (found.length < MAX_OVERSIZED) found.push({ field, description });
  }

  visitMessage(schema, message, root, false);
  return shortList(found);
}

/**
 * Refuses an encoded message that has too many entries to be decoded: two bytes can stand for an entry
 * that takes hundreds in memory. It throws if the bytes are not a message.
 */
export function findOversizedInBinary(schema: DescMessage, bytes: Uint8Array): Violation[] {
  const counts = new Map<string, number>();
  const reader = new BinaryReader(bytes);
  let room = TOTAL_ENTRIES;

  function scan({ fields }: DescMessage, end: number, path: string): void {
    while (reader.pos < end && room >= 0) {
      const [number, wireType] = reader.tag();
      const field = fields.find((candidate) => candidate.number === number);
      let here = joinPath(path, field?.jsonName ?? `#${number}`);
      // The decoder keeps each occurrence of an unknown field, as it does each entry.
      if (!field || field.fieldKind === 'list' || field.fieldKind === 'map') {
        const index = counts.get(here) ?? 0;
        counts.set(here, index + 1);
        here += `[${index}]`;
        room -= 1;
      }
      const inner = field?.fieldKind === 'map' ? undefined : field?.message;
      if (!inner || isWellKnown(inner)) {
        reader.skip(wireType, number);
      } else if (wireType === WireType.LengthDelimited) {
        const length = reader.uint32();
        scan(inner, reader.pos + length, here);
      } else {
        // The decoder would read a message here regardless, and that one would go uncounted.
        throw new TypeError(`${here} is not encoded as a message`);
      }
    }
  }

  scan(schema, bytes.length, '');
  if (room >= 0) return [];
  const [field] = [...counts].reduce((longest, next) => (next[1] > longest[1] ? next : longest));
  return [{ field, description: TOO_MANY_IN_ALL }];
}

/** The first violation of each field, up to a bound in number and length. It reads no further than that. */
export function shortList(violations: Iterable<Violation>): Violation[] {
  const byField = new Map<string, Violation>();
  for (const { field, description } of violations) {
    if (byField.has(field)) continue;
    if (byField.size === MAX_VIOLATIONS) {
      const rest = {
        field: '',
        description: `more fields are faulty; mend these ${MAX_VIOLATIONS} to see them`,
      };
      return [...byField.values(), rest];
    }
    byField.set(field, {
      field: shorten(field, MAX_FIELD_LENGTH),
      description: shorten(description, MAX_DESCRIPTION_LENGTH),
    });
  }
  return [...byField.values()];
}

/** Cuts the middle, since a path's last step and a message's fix both come at the end. */
export function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor((limit - 3) / 2);
  // The round trip mends a character that was cut in two, and lets go of the long text.
  return Buffer.from(`${text.slice(0, half)}...${text.slice(-half)}`).toString();
}

function faultOfText(field: DescField, value: unknown): string | undefined {
  const { characters } = limitsOf(field);
  if (field.scalar === ScalarType.BYTES) {
    const length =
      typeof value === 'string' ? Buffer.byteLength(value, 'base64') : (value as Uint8Array).length;
    return length > characters ? `must be at most ${characters} bytes` : undefined;
  }
  if (typeof value !== 'string' || value.length <= characters) return undefined;
  // A character takes one or two of the units that `length` counts.
  const fits = value.length <= 2 * characters && Array.from(value).length <= characters;
  return fits ? undefined : `is far too long; it has over ${characters} characters`;
}

function faultOfFreeForm(root: unknown): string | undefined {
  let room = FREE_FORM_VALUES;
  const visit = (value: unknown, depth: number): string | undefined => {
    if (!isObject(value)) return undefined;
    if (depth > FREE_FORM_DEPTH) return 'is nested far too deeply; flatten it';
    const items: unknown[] = Array.isArray(value) ? value : Object.values(value);
    room -= items.length;
    if (room < 0) return 'may be at most 256 KiB';
    for (const item of items) {
      const fault = visit(item, depth + 1);
      if (fault) return fault;
    }
    return undefined;
  };
  return visit(root, 0);
}

/** In protovalidate's words, which programs may have come to expect. */
function describeTooMany(field: DescField): string {
  const { entries } = limitsOf(field);
  return field.fieldKind === 'map'
    ? `map must be at most ${entries} entries`
    : `must contain no more than ${entries} item(s)`;
}

const fieldsByName = perDescriptor(
  ({ fields }: DescMessage) =>
    new Map(
      fields.flatMap(
        (field) =>
          [
            [field.name, field],
            [field.jsonName, field],
          ] as const,
      ),
    ),
);

const limitsOf = perDescriptor((field: DescField) => {
  const { entries, characters = 0n } = declaredLimits(getOption(field, fieldRules));
  return {
    entries: Number(entries ?? 0) || DEFAULT_ENTRIES,
    characters: Math.max(Number(characters), DEFAULT_CHARACTERS),
  };
});

function declaredLimits(rules: FieldRules | undefined): { entries?: bigint; characters?: bigint } {
  const type = rules?.type;
  if (type?.case === 'repeated') return { ...declaredLimits(type.value.items), entries: type.value.maxItems };
  if (type?.case === 'map') return { ...declaredLimits(type.value.values), entries: type.value.maxPairs };
  if (type?.case === 'string') return { characters: type.value.maxLen || type.value.maxBytes };
  return type?.case === 'bytes' ? { characters: type.value.maxLen } : {};
}

function isWellKnown({ typeName }: DescMessage): boolean {
  return typeName.startsWith('google.');
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
