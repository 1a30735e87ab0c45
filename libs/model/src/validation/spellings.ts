import { type DescField, type DescMessage, getOption, type Message, ScalarType } from '@bufbuild/protobuf';
import {
  field as rulesOption,
  type FieldRules,
} from '@bufbuild/protovalidate/gen/buf/validate/validate_pb.js';
import { copyMessage, fieldWalker, perDescriptor } from '@slipway/api';

/** The only words that the field takes, or each value of a list or map. Empty if it takes any. */
export const fixedWordsOf = perDescriptor((field: DescField) => wordsIn(getOption(field, rulesOption)));

/**
 * Slipway's spelling of a value that kubectl or a cloud spells another way, such as `v1.33`, `REGULAR` or
 * `NO_SCHEDULE`. Only that spelling is stored, so that nothing else has to compare by meaning.
 */
export function ownSpelling(field: DescField, text: string): string {
  if (isVersion(field)) return text.replace(/^v(?=1\.\d+$)/i, '');
  const words = fixedWordsOf(field);
  if (words.length === 0 || words.includes(text)) return text;
  return words.find((word) => lettersOf(word) === lettersOf(text)) ?? text;
}

/** A copy with `ownSpelling` applied to each value. */
export function withOwnSpellings<M extends Message>(schema: DescMessage, given: M): M {
  const copy = copyMessage(given);
  walkSpelled(schema, copy, ({ message }, field) => {
    const value = Reflect.get(message, field.localName) as string | string[] | undefined;
    if (!value) return;
    const own = Array.isArray(value)
      ? value.map((text) => ownSpelling(field, text))
      : ownSpelling(field, value);
    Reflect.set(message, field.localName, own);
  });
  return copy;
}

const walkSpelled = fieldWalker(
  (field) =>
    field.scalar === ScalarType.STRING &&
    field.fieldKind !== 'map' &&
    (isVersion(field) || fixedWordsOf(field).length > 0),
);

function isVersion({ name }: DescField): boolean {
  return name === 'kubernetes_version';
}

function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}

function wordsIn(rules: FieldRules | undefined): string[] {
  const type = rules?.type;
  if (type?.case === 'repeated') return wordsIn(type.value.items);
  if (type?.case === 'map') return wordsIn(type.value.values);
  return type?.case === 'string' ? type.value.in : [];
}
