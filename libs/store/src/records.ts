export type Json = string | number | boolean | null | Json[] | JsonDocument;
export interface JsonDocument {
  [key: string]: Json;
}

export type Labels = Readonly<Record<string, string>>;

export interface Key {
  readonly kind: string;
  /** Empty for a cluster-scoped kind. */
  readonly namespace: string;
  readonly name: string;
}

export interface Versioned {
  readonly version: number;
  readonly document: JsonDocument;
}

export interface LoggedChange extends Versioned {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly previousLabels: Labels | null;
}
