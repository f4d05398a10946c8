/**
 * The JSON API: each question's parameters and its answer. docs/viewer-api.md describes it for users.
 *
 * Times are seconds from the start of the run. A *rank* is an index into `Layout.ranks`, which for one MPI world is
 * the world rank. A *thread* is an index into `Layout.threads`, and a *name* one into the answer's own `names`.
 */
import type { Comparison, Lineup } from './compare';
import type { Prediction, Quality, Report, ReportDetail } from './report';

/** What a thread does at a moment. Each has one colour everywhere. */
export const CATEGORIES = [
  'compute', // the program's own code, and whatever is outside all traced calls
  'library', // numerical libraries
  'gpu', // kernels
  'message', // point-to-point and one-sided calls, less their waiting
  'collective', // less their waiting
  'io', // files, and copies to and from a GPU
  'runtime', // starting, ending and managing MPI; OpenMP's and Charm++'s own work
  'wait', // for another rank or thread, or idle
  'unknown', // events are missing, or sonde held the thread up
] as const;
export type Category = (typeof CATEGORIES)[number];

/** Categories that do not occur are left out. */
export type ByCategory<T> = Partial<Record<Category, T>>;

/** Without `from` and `to`, all time; without `ranks`, which is a list such as "0-3,7", all ranks. */
export interface Selection {
  from?: number;
  to?: number;
  ranks?: string;
}

export interface Noted {
  /** A sentence for the user, if anything limits the answer. */
  note?: string;
}

/** What the figures of an answer are about, and how well they are known. */
export interface Scope extends Noted {
  /** A profile knows no time ranges. It is what answers where there is no trace, or on request. */
  basis: 'trace' | 'profile';
  /** The range that was summed. */
  from_s: number;
  to_s: number;
  quality: Quality;
}

export interface Layout {
  traced: boolean;
  start_s: number;
  end_s: number;
  hosts: string[];
  /** Ranks by world and rank, then other processes. `threads` is its first thread and their number. */
  ranks: { label: string; host: number; pid: number; threads: [number, number] }[];
  /** So many of the first are ranks of MPI or OpenSHMEM. */
  mpi_ranks: number;
  /** How many launches of MPI these are in. */
  worlds: number;
  /** Those with events, by rank, each rank's main thread first. Empty without a trace. */
  threads: { label: string; rank: number; kind: 'cpu' | 'gpu'; depth: number }[];
}

/** A function, or a call site of MPI or another wrapped library. */
export interface Named {
  name: string;
  category: Category;
  kind: 'function' | 'call';
  module?: string;
  /** Of a call. */
  caller?: string;
  file?: string;
  line?: number;
  /** Within the caller, where there is no line. */
  offset?: number;
}

/**
 * For each category, a byte for each pixel, in base64: its share of the pixel, of 255. Where the shares add up to
 * less, the thread did not exist or was idle as a GPU stream is.
 */
export type Shares = ByCategory<string>;

export interface TimelineRow {
  /** The first and the last selected rank in it, and how many there are. */
  ranks: [number, number];
  count: number;
  /** Absent where the row is the mean of several ranks' main threads. */
  thread?: number;
  /** If there are too many ranks to read them all: from how many the row's shares are estimated. */
  sampled?: number;
  shares: Shares;
  /** In a row of several ranks, the one that differs the most from all selected ranks in this range, if notably. */
  outlier?: { rank: number; shares: Shares };
  /**
   * Only for one thread. Columns of the functions and calls that are at least a pixel long, by start; an opened row has
   * all depths, and another only calls. `wait_s` is the part of a call, from its start, that was waiting. `count` is
   * more than 1 for a run of polls.
   */
  spans?: { start_s: number[]; end_s: number[]; depth: number[]; name: number[]; wait_s: number[]; count: number[] };
}

export interface Timeline {
  from_s: number;
  to_s: number;
  width: number;
  names: Named[];
  rows: TimelineRow[];
  /** If the range holds too much to be exact to a pixel: over how long a time some shares are averaged. */
  resolution_s?: number;
  /** If there are too many spans of a pixel's length: how long the shortest may be. */
  shortest_span_s?: number;
}

/** Those that are in flight in the range, from or to a selected rank; an even sample if there are over `limit`. */
export interface Messages {
  total: number;
  total_quality: Quality;
  /** An offline file's sample may by chance have as many as `total` estimates, or none. */
  sampled?: boolean;
  columns: {
    from_thread: number[];
    to_thread: number[];
    sent_s: number[];
    received_s: number[];
    bytes: number[];
    tag: number[];
  };
}

/** Each series has a mean for each of `width` equal bins. */
export interface Activity extends Scope {
  width: number;
  /** How many ranks it is about, if these are not the selected ones: an offline file has all together only. */
  ranks?: number;
  /** How many of the selected ranks' main threads were in each category. */
  threads: ByCategory<number[]>;
  messages_per_s: number[];
  bytes_per_s: number[];
  /** Sent to a selected rank, and not yet received. */
  pending_messages: number[];
  pending_bytes: number[];
}

/** Columns, with a row for each selected rank. Times are those of its main thread. */
export interface RankSums extends Scope {
  rank: number[];
  time_s: ByCategory<number[]>;
  sent_messages: number[];
  sent_bytes: number[];
  received_messages: number[];
  received_bytes: number[];
  /** Of the messages and bytes, if it is not that of the times. */
  count_quality?: Quality;
}

/** Over all threads of the selected ranks, by self time. */
export interface FunctionSums extends Scope {
  functions: FunctionSum[];
}

export interface FunctionSum extends Named {
  calls: number | null;
  self_s: number | null;
  total_s: number | null;
  wait_s?: number;
  /** The weaker of the two times'. A profile gives each figure's own too, and over all ranks the 95% intervals. */
  quality: Quality;
  calls_quality?: Quality;
  self_quality?: Quality;
  total_quality?: Quality;
  self_low_s?: number;
  self_high_s?: number;
  total_low_s?: number;
  total_high_s?: number;
  /** A guess at what stripped code is. */
  hint?: string;
}

/** Call paths, depth first. `parent` is an index into `paths`, or -1. */
export interface Tree extends Scope {
  names: Named[];
  paths: { name: number; parent: number; self_s: number; total_s: number; quality?: Quality }[];
}

/** Point-to-point messages that selected ranks sent in the range, between at most `size` groups. */
export interface Matrix extends Scope {
  /** `ranks` is a list as in a selection. */
  groups: { label: string; ranks: string }[];
  cells: { from: number[]; to: number[]; messages: number[]; bytes: number[] };
  sizes: { low: number; high: number | null; messages: number }[];
}

/** Where the critical path runs in the range, in order, to a pixel. */
export interface CriticalPath {
  thread: number[];
  start_s: number[];
  end_s: number[];
}

/** One execution of a function or call. */
export interface Occurrence extends Named {
  thread: number;
  start_s: number;
  end_s: number;
  depth: number;
  count: number;
  wait_s: number;
  /** What a call did. `peer` is a rank, and `peer_s` when the other end was sent or received. */
  details: { kind: string; peer?: number; peer_thread?: number; peer_s?: number; tag?: number; bytes?: number }[];
  /** How many details were left out, of an answer that has hundreds of thousands. */
  more_details?: number;
}

/** The longest instance of each kind of waiting at each site: where a finding can be seen. By `total_s`. */
export interface Place extends Named {
  /** As in the report's `trace.causes`. */
  wait: string;
  total_s: number;
  thread: number;
  start_s: number;
  end_s: number;
  /** Who it waited for, if that is known. */
  late_thread?: number;
}

/** A sensor's or a counter's course: its mean over stretches of time. Between two that do not touch it is not known. */
export interface Track {
  /** The quantity: "power", "memory". */
  name: string;
  /** With what it is of: "power, package 0", "memory, rank 3". */
  label: string;
  /** Without a prefix: "W", "B", "B/s", "/s", "cores", "Hz", "C"; "1" for a fraction, and "" for a number. */
  unit: string;
  host: string;
  /** What it is of: "rank", "program", "host", "package", "gpu"; or "monitor" and "sensors", which are sonde itself. */
  part: string;
  /** Over the whole run. */
  peak: number;
  start_s: number[];
  end_s: number[];
  value: number[];
}

export interface Source {
  file: string;
  first_line: number;
  lines: string[];
}

/** Each question's parameters and answer. All take `run` too: an index into `Runs.runs`. */
export interface Questions {
  report: [object, Report];
  layout: [object, Layout];
  ranks: [Selection, RankSums];
  functions: [Selection & { basis?: 'profile' }, FunctionSums];
  tree: [Selection & { basis?: 'profile' }, Tree];
  /** Callers, callees and lines, over the whole run, of each function of that name; and its time on each rank. */
  function: [
    { name: string },
    { details: ReportDetail[]; spreads: { rank: number[]; self_s: number[]; total_s: number[] }[] },
  ];
  matrix: [Selection & { size: number; by?: 'host' }, Matrix];
  source: [{ file: string; line: number }, Source];
  /** Those of the selected ranks and their hosts. Where `total` is over 256, an even sample of each quantity. */
  tracks: [Selection & { width: number }, { tracks: Track[]; total: number }];
  /** Of two indexes into `Runs.runs`, with at most `top` rows in a list. A variant stands for all its trials. */
  compare: [{ a: number; b: number; top?: number }, Comparison];
  lineup: [object, Lineup];

  // These need a trace.
  /** At most `rows` rows, and one more for each further thread of the ranks in `open`, which show their stacks. */
  timeline: [Selection & { width: number; rows: number; open?: string }, Timeline];
  messages: [Selection & { limit: number }, Messages];
  activity: [Selection & { width: number }, Activity];
  path: [Selection & { width: number }, CriticalPath];
  /** What a thread is in at a moment, the outermost first. */
  stack: [{ thread: number; time: number }, { stack: Occurrence[] } & Noted];
  /** The first `limit` that start in the range, in order. */
  events: [Selection & { limit: number }, { events: Occurrence[] } & Noted];
  /** The first that starts after `time`, or with `back` the last before it, whose name contains `text` in any case. */
  find: [{ text: string; time: number; ranks?: string; back?: 1 }, { found: Occurrence | null } & Noted];
  places: [object, { places: Place[] }];
  /** As `sonde predict`: seconds added, bytes a second, a factor; and a curve of `points` from `least` to `most`. `world` is from 1. */
  predict: [
    Partial<Record<'latency' | 'bandwidth' | 'cpu' | 'least' | 'most' | 'points' | 'world', number>> & {
      sweep?: 'latency' | 'bandwidth' | 'cpu';
    },
    Prediction,
  ];
}

export type Question = keyof Questions;
export type Parameters<Q extends Question> = Questions[Q][0];
export type Answer<Q extends Question> = Questions[Q][1];

/** The answer to `runs`. */
export interface Runs {
  /** `revision` changes when a growing run has been read again. */
  runs: { name: string; running: boolean; revision: number }[];
  /** Whether some are variants of an experiment, each shown by a typical run. */
  experiment: boolean;
  /** The addresses of the user's own views. */
  plugins: string[];
  /** In an offline file, what it leaves out. */
  omitted?: string[];
}
