/** The report's sections on Charm++, resources, GPUs and tuning, as far as the page reads them. */
import type { Calls, Quality, Time } from './report';

/** A count, and its quality. */
type Count<N extends string> = Record<N, number | null> & Record<`${N}_quality`, Quality>;

export interface Charm {
  source: string;
  verdict: { paragraphs: string[] };
  not_known?: { figures: string[]; times_only: boolean; reason: string }[];
  types?: {
    name: string;
    object_bytes: number | null;
    chares?: Count<'created'> & Count<'ran_elsewhere'> & Time<'each'> & { mean_bytes: number | null };
    migrations?: Count<'count'> & Count<'bytes'>;
  }[];
  entries?: (Calls & Time<'time'> & Time<'each'> & { name: string })[];
}

export type Resources = Time<'cpu'> &
  Count<'page_faults'> &
  Count<'context_switches'> & {
    max_rss_bytes: number | null;
    max_rss_quality: Quality;
    energy_j: number | null;
    energy_quality: Quality;
    energy: { reason: string | null };
    counters: Record<string, number | null>;
    counter_details: Record<string, { quality: Quality }>;
  };

type GpuWork = Calls & Time<'time'> & { name: string; bytes?: number };

export interface Gpu {
  kernels: GpuWork[];
  copies: GpuWork[];
}

export type TunedClass = Time<'saved'> & {
  function: string;
  shape: string;
  choice: string;
  calls: number;
  time_s: number;
  kept_alike: boolean;
};

export type TuningSummary = Time<'saved'> & {
  mode: string;
  exploring_s: number;
  fixed_settings: { setting: string; saved_s: number }[];
};
