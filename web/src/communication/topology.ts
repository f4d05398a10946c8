/** Rings, meshes and hypercubes: where their nodes are drawn, and which of them are neighbours. */
import { largest, smallest, sum } from '../kit/ranks';
import type { Flow } from './flows';

export type Shape = 'ring' | 'mesh' | 'hypercube';
export type Point = [x: number, y: number];

export interface Topology {
  shape: Shape;
  /** "a 4 × 8 mesh" */
  name: string;
  /** Within the unit square. */
  places: Point[];
  areNeighbours: (a: number, b: number) => boolean;
}

const indexes = (count: number) => Array.from({ length: count }, (_, i) => i);

/** The ends of a row meet, as periodic boundaries make them. */
const areAdjacent = (a: number, b: number, length: number) => a !== b && [1, length - 1].includes(Math.abs(a - b));

export function ring(count: number): Topology {
  const angle = (i: number) => (2 * Math.PI * i) / count - (count === 2 ? Math.PI / 2 : 0);
  return {
    shape: 'ring',
    name: 'a ring',
    places: indexes(count).map((i) => [0.5 + 0.5 * Math.sin(angle(i)), 0.5 - 0.5 * Math.cos(angle(i))]),
    areNeighbours: (a, b) => areAdjacent(a, b, count),
  };
}

function stretched(points: Point[]): Point[] {
  const [xs, ys] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis] ?? 0);
    const [least, span] = [smallest(values), largest(values) - smallest(values)];
    return values.map((value) => (span > 0 ? (value - least) / span : 0.5));
  });
  return points.map((_, i) => [xs?.[i] ?? 0, ys?.[i] ?? 0]);
}

export function mesh(count: number, columns: number): Topology {
  const rows = Math.ceil(count / columns);
  const rowOf = (i: number) => Math.floor(i / columns);
  return {
    shape: 'mesh',
    name: `a ${rows} × ${columns} mesh`,
    places: stretched(indexes(count).map((i) => [i % columns, rowOf(i)])),
    areNeighbours: (a, b) =>
      rowOf(a) === rowOf(b)
        ? areAdjacent(a, b, columns)
        : a % columns === b % columns && areAdjacent(rowOf(a), rowOf(b), rows),
  };
}

/** Each bit of a node's number moves it by one of these: a cube, and then copies of all that came before. */
const DIMENSIONS: Point[] = [
  [1, 0],
  [0, 1],
  [0.45, 0.4],
  [2.3, 0.2],
  [0.22, 2.2],
  [4.7, 0.65],
];

export function hypercube(count: number): Topology {
  const along = (i: number, axis: number) => sum(DIMENSIONS.map((step, bit) => ((i >> bit) & 1) * (step[axis] ?? 0)));
  return {
    shape: 'hypercube',
    name: `a hypercube of dimension ${Math.ceil(Math.log2(count))}`,
    places: stretched(indexes(count).map((i) => [along(i, 0), along(i, 1)])),
    areNeighbours: (a, b) => a !== b && ((a ^ b) & ((a ^ b) - 1)) === 0,
  };
}

/** Of what travels between different nodes. Messages count where all are empty. */
export function neighbourShare({ areNeighbours }: Topology, flows: Flow[]): number {
  const between = flows.filter(({ from, to }) => from !== to);
  const key = between.some((flow) => flow.bytes > 0) ? 'bytes' : 'messages';
  const total = (list: Flow[]) => sum(list.map((flow) => flow[key]));
  return total(between.filter(({ from, to }) => areNeighbours(from, to))) / (total(between) || 1);
}

/** The first, unless a later one fits notably better, and holds most of the traffic. */
function bestFit(candidates: [Topology, ...Topology[]], flows: Flow[]): Topology {
  const shares = candidates.map((topology) => neighbourShare(topology, flows));
  return candidates[shares.findIndex((share) => share > 0.5 && share >= largest(shares) - 0.01)] ?? candidates[0];
}

export function bestMesh(count: number, flows: Flow[]): Topology {
  const square = Math.ceil(Math.sqrt(count));
  const [first = square, ...others] = indexes(count)
    .filter((columns) => columns > 1 && count % columns === 0)
    .sort((a, b) => Math.abs(a - square) - Math.abs(b - square));
  return bestFit([mesh(count, first), ...others.map((columns) => mesh(count, columns))], flows);
}

export const bestTopology = (count: number, flows: Flow[]) =>
  bestFit([ring(count), bestMesh(count, flows), hypercube(count)], flows);
