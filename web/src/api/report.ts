/** The parts of `sonde report --json` and `sonde predict --json` that the page reads. docs/report.md has them all. */
import type { Charm, Gpu, Resources, TunedClass, TuningSummary } from './report-modules';

export type Quality = 'exact' | 'estimated' | 'at_least' | 'unavailable';

/** NAME_s with its quality, and for an estimate its interval. */
export type Time<N extends string> = Record<`${N}_s`, number | null> &
  Record<`${N}_quality`, Quality> &
  Partial<Record<`${N}_low_s` | `${N}_high_s`, number>>;

/** The same for a fraction. */
export type Share<N extends string> = Record<N, number | null> &
  Record<`${N}_quality`, Quality> &
  Partial<Record<`${N}_low` | `${N}_high`, number>>;

export interface Identity {
  name: string;
  symbol: string;
  module: string;
}

export interface Calls {
  calls: number | null;
  calls_quality: Quality;
}

export type ReportFunction = Identity &
  Calls &
  Time<'self'> &
  Time<'total'> & { time_quality: Quality; group: string | null; hint: string | null };

export interface Site {
  name: string;
  caller: string | null;
  file: string | null;
  line: number | null;
  /** Within the caller, where there is no line. */
  offset?: number;
}

/** What a rank was doing: in a function, on the way to a call, or within one. */
export interface Code {
  function: string | null;
  before?: Site | null;
  within?: Site | null;
}

export type Waits = Record<'late_sender_s' | 'late_receiver_s' | 'collective_s', number | null>;

export type CallSums = Calls &
  Time<'time'> & {
    bytes: number;
    waits: Waits | null;
    sizes?: { low: number; high: number | null; count: number }[];
  };

export interface Mpi {
  ranks: number;
  quality: Quality;
  efficiency: Share<'parallel'> &
    Share<'load_balance'> &
    Share<'communication'> &
    Share<'serialisation'> &
    Share<'transfer'> & { elapsed_s: number | null };
  waits: Waits;
  waits_quality: Quality;
  waits_reason?: string;
  calls: (CallSums & { name: string })[];
  sites: (CallSums & Site)[];
}

export type Loss = Code & { cause: string; share: number; rank: number | null; world?: number; site: Site | null };
export type Cause = Code & Time<'wait'> & { kind: string; site: Site | null; rank: number; world?: number };

export interface Trace {
  events: number;
  lost_events: number;
  causes: Cause[];
  critical_path: Time<'time'> & { steps: (Code & Time<'time'>)[] };
}

export type Region = Time<'time'> &
  Time<'work'> &
  Time<'barrier_wait'> &
  Time<'end_wait'> &
  Share<'imbalance'> & { function: string | null; file: string | null; line: number | null; instances: number };

export type Line = Time<'cpu'> & { file: string; line: number; function: string; samples: number };

export type Neighbour = Calls & { name: string | null; module?: string; time_s: number | null; time_quality: Quality };

export type ReportDetail = ReportFunction & {
  callers: Neighbour[];
  callees: Neighbour[];
  lines?: Line[];
  ranks?: (Calls & { rank: number; self_s: number | null; total_s: number | null; time_quality: Quality })[];
};

export interface Report {
  run: {
    command: string[];
    imported_from?: string;
    exit_code: number | null;
    wall_s: number | null;
    processes: number;
    ranks: number;
    threads: number;
    complete: boolean;
    running: boolean;
    sampled: boolean;
    dropped_events: number;
    overhead: { budget_pct: number | null; estimated_pct: number | null };
    warnings: string[];
  };
  machine: { hosts: ({ name: string; facts?: Record<string, string> } & Record<string, unknown>)[] };
  verdict?: Share<'lost'> & {
    text: string;
    kind: string;
    losses: Loss[];
    threads?: Share<'lost'> & { losses: { cause: string; share: number }[] };
  };
  charm?: Charm;
  resources?: Resources;
  gpu?: Gpu;
  tuning?: TunedClass[];
  tuning_summary?: TuningSummary;
  mpi?: Mpi;
  trace?: Trace;
  openmp?: Share<'serial_fraction'> & Share<'lost'> & { max_threads: number; regions: Region[] };
  functions?: ReportFunction[];
  regions?: (Calls & Time<'total'> & { name: string })[];
  libraries?: (Time<'self'> & Time<'total'> & { name: string })[];
  lines?: Line[];
  timeline?: {
    intervals: { start_s: number; end_s: number; time_s: number }[];
    functions: (Identity & { self_s: number[] })[];
  };
}

export interface Prediction {
  measured_s: number;
  predicted_s: number;
  warnings: string[];
  fitted: Record<'within_host' | 'between_hosts', { latency_s: number | null; bandwidth: number | null } | null>;
  points?: { value: number; predicted_s: number }[];
  tolerances?: { slowdown_pct: number; value: number | null }[];
}
