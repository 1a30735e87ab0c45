import { fromJson, type JsonObject, toJson } from '@bufbuild/protobuf';
import { WireType } from '@bufbuild/protobuf/wire';
import { type Kind, partSchema, referenceTo, type Resource, withFields } from '@slipway/api';
import { unavailable } from '@slipway/errors';
import type { JsonDocument, Versioned } from '@slipway/store';

/** Stands in for spec fields that a newer release stored, also to clients. No real field has the highest number. */
const NEWER_FIELDS = { no: 536_870_911, wireType: WireType.Varint, data: Uint8Array.of(1) };

/**
 * Marks the metadata and the status of a record in which a newer release stored anything that this one does not
 * know. Every write keeps one of the two from the stored record. The key survives copies, and is never sent.
 */
const TRIMMED = '$trimmed';

/** A stored document is the resource's JSON form, less the version, which is the row's. */
export function encodeResource<R extends Resource>(kind: Kind<R>, resource: R): JsonDocument {
  assertUnderstood(resource);
  const unversioned = withFields<Resource>(resource, {
    metadata: withFields(resource.metadata, { resourceVersion: '' }),
  });
  return toJson(kind.schema, unversioned) as JsonDocument;
}

export function decodeResource<R extends Resource>(kind: Kind<R>, { document, version }: Versioned): R {
  let resource: R;
  try {
    resource = fromJson(kind.schema, document) as R;
  } catch {
    // During an upgrade a newer replica may have written it. It stays readable, but is never trimmed.
    resource = fromJson(kind.schema, document, { ignoreUnknownFields: true }) as R;
    if (!isKnownSpec(kind, document.spec as JsonObject)) resource.spec.$unknown = [NEWER_FIELDS];
    for (const part of [resource.metadata, resource.status]) Object.assign(part, { [TRIMMED]: true });
  }
  resource.metadata.resourceVersion = String(version);
  return resource;
}

/** Throws for a record that was read without some of its fields, so that nothing rewrites it or acts on it. */
export function assertUnderstood(resource: Resource): void {
  const { metadata, spec, status } = resource;
  if (!spec.$unknown?.length && !(TRIMMED in metadata) && !(TRIMMED in status)) return;
  throw unavailable(
    'NewerSpec',
    `${referenceTo(resource)} uses fields of a newer release; finish upgrading this service`,
  );
}

function isKnownSpec(kind: Kind, spec: JsonObject): boolean {
  try {
    fromJson(partSchema(kind, 'spec'), spec);
    return true;
  } catch {
    return false;
  }
}
