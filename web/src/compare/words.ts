/** Changes and ratios, with the digits that `sonde compare` prints. */
import type { Bounded } from '../api/compare';
import { duration, UNKNOWN } from '../kit/format';

export const signed = (seconds: number) => (seconds > 0 ? '+' : '') + duration(seconds);

export const factor = (ratio: number) => `${ratio.toFixed(ratio < 100 ? 2 : 0)}×`;

export const digits = (value: number) =>
  Number(value.toPrecision(5)).toLocaleString('en-US', { maximumSignificantDigits: 5 });

/** RATIO in the manner that suits LIKE. */
export function change(ratio: number, like = ratio): string {
  if (like >= 2 || like <= 0.5) return `${ratio < 999 ? ratio.toPrecision(3) : ratio.toFixed(0)}×`;
  return `${ratio < 1 ? '−' : '+'}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;
}

type Maybe = number | null | undefined;

export const bounds = ({ ratio, ratio_low: low, ratio_high: high }: Partial<Bounded<'ratio'>>) =>
  typeof ratio === 'number' && typeof low === 'number' && typeof high === 'number'
    ? `${change(low, ratio)} to ${change(high, ratio)}`
    : UNKNOWN;

/** A mean, and how far its interval reaches. */
export function mean(value: Maybe, high: Maybe, format: (value: number) => string): string {
  if (typeof value !== 'number') return UNKNOWN;
  return (
    format(value) +
    (typeof high === 'number' && value ? ` ±${Math.abs((100 * (high - value)) / value).toFixed(1)}%` : '')
  );
}
