export type Direction = 'higher' | 'lower';
/** What a value covers. */
export type Scope = 'job' | 'replica' | 'gpu';
export type Reduce = 'median' | 'mean' | 'min' | 'max' | 'sum' | 'first' | 'last';
export type Across = 'sum' | 'mean' | 'min' | 'max';

interface CustomMetric {
  name: string;
  unit: string;
  /** Absent: the metric is recorded, and never judged better or worse. */
  better?: Direction;
  per: Scope;
  role?: string;
  /** Absent: the lead replica's value counts. */
  across?: Across;
}

export type MetricSpec =
  | { type: 'parser'; parser: string; role?: string; options: Record<string, unknown> }
  | ({ type: 'pattern'; pattern: string; reduce: Reduce; skipFirst: number } & CustomMetric)
  | ({ type: 'file'; file: string; path?: string } & CustomMetric);

export interface Metric {
  value: number;
  unit: string;
  better: Direction | null;
  /** Absent means job. */
  per?: Scope;
  /** The curve behind the value, such as bandwidth by message size. */
  points?: Record<string, number>[];
}

/** One process or pod of a trial. */
export interface Replica {
  /** `<role>-<index>`, and the name of its log. A service's is `service-<name>…`, with the role `service`. */
  name: string;
  role: string;
  index: number;
}

/** A metric reads its role's replicas. With no role it reads all of the job's, and no service's. */
export function readsReplica(spec: MetricSpec, replica: Replica): boolean {
  return spec.role ? spec.role === replica.role : replica.role !== 'service';
}
