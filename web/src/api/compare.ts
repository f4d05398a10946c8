/** The answers to `compare` and `lineup`. The first is `sonde compare --json`; docs/comparing.md has all its keys. */
import type { Quality, Time } from './report';

export type Verdict = 'faster' | 'slower' | 'same' | 'inconclusive';

/** NAME with its 95% interval, each followed by UNIT. */
export type Bounded<N extends string, U extends string = ''> = Record<
  `${N}${'' | '_low' | '_high'}${U}`,
  number | null
>;

export type Side = Bounded<'time', '_s'> & { name: string; variant: string | null; runs: number; failed: number };

export type Change = Time<'a'> &
  Time<'b'> &
  Record<`${'a' | 'b'}_calls`, number | null> &
  Record<`${'a' | 'b'}_calls_quality`, Quality> & {
    name: string;
    hint?: string;
    change_s: number | null;
    significant: boolean;
    asleep: boolean;
    share: number | null;
  };

export interface Difference {
  what: string;
  a: string | null;
  b: string | null;
}

export type Cause = 'startup' | 'serial_or_replicated' | 'extra_computing' | 'imbalance' | 'communication';

export interface LossPart {
  name: string;
  hint?: string;
  seconds: number;
  time_ratio: number | null;
  calls_ratio: number | null;
}

export interface Scaling {
  text: string;
  from: 'a' | 'b';
  ideal_speedup: number;
  shortfall_s: number;
  losses: { cause: Cause; seconds: number; functions: LossPart[] }[];
}

export interface Comparison extends Bounded<'ratio'> {
  verdict: Verdict;
  a: Side;
  b: Side;
  text: string;
  cause: string | null;
  energy?: Bounded<'ratio'> & Bounded<'a' | 'b', '_j'> & { verdict: string };
  merit?: Bounded<'ratio' | 'a' | 'b'> & { verdict: string; name: string; unit: string };
  scaling?: Scaling;
  functions: Change[];
  kernels?: Change[];
  entries?: Change[];
  differences: Difference[];
  /** The facts that are the same. */
  agreements: Difference[];
  warnings: string[];
}

export type Point = Bounded<'time', '_s'> &
  Bounded<'merit'> & { name: string; run: number; x: number; speedup: number | null; efficiency: number | null };

export type Fit = { factor_s: number; text: string } & (
  { law: 'amdahl'; serial_fraction: number } | { law: 'power'; exponent: number }
);

export interface Curve {
  parameter: string;
  name: string;
  is_scale: boolean;
  points: Point[];
  /** The best first. */
  fits: Fit[];
}

/** A run or a variant. With a baseline, which is an index into the runs, it has a verdict against that. */
export type Member = Side &
  Bounded<'merit'> &
  Partial<Bounded<'ratio'>> & {
    run: number;
    baseline: number | null;
    verdict?: Verdict;
    merit_name: string | null;
    /** By round; null where it failed. */
    times_s: (number | null)[];
  };

export interface Lineup {
  sides: Member[];
  curves: Curve[];
  notes: string[];
}
