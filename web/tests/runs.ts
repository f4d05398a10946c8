/** The runs that the tests view. Each is made when it is first needed. */
import { test } from '@playwright/test';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CHECKOUT, execute, SONDE, sonde } from './sonde';

/** In the names of the program's folder, its source file, a region and a run. */
export const MARKUP = '<img src=x onerror=window.injected=1>';

const SHARED = join(CHECKOUT, '../shared');
const DOUBLES = join(dirname(SONDE), '../tests/doubles');
const RING = join(CHECKOUT, 'web/tests/ring.c');

/** Returns the command. Its source lies in FOLDER, which the server therefore shows. */
export function ring(folder: string, ranks: number, rounds = 20): string[] {
  const program = join(folder, `${MARKUP}ring`);
  if (!existsSync(program)) {
    copyFileSync(RING, `${program}.c`);
    execute('mpicc.openmpi', ['-O1', '-g', `-I${CHECKOUT}/include`, `${program}.c`, '-o', program, '-ldl']);
  }
  return ['mpirun.openmpi', '-np', String(ranks), program, String(rounds)];
}

function lammps(folder: string): string[] {
  const example = '/usr/share/lammps/examples/melt/in.melt';
  test.skip(!existsSync(example), 'LAMMPS and its examples are not installed');
  writeFileSync(join(folder, 'in.melt'), readFileSync(example, 'utf8').replace(/^run.*/m, 'run 60'));
  return ['mpirun.openmpi', '-np', '2', 'lmp', '-in', 'in.melt', '-log', 'none', '-screen', 'none'];
}

function sample(name: string): string {
  const anchor = join(SHARED, 'data', name);
  test.skip(!existsSync(anchor), `the public trace ${name} is not beside the checkout`);
  return anchor;
}

function otf2Sample(name: string): string {
  const { checks } = JSON.parse(sonde(['doctor', '--json', '--counters', 'page-faults'])) as {
    checks: { name: string; reason: string | null }[];
  };
  test.skip(
    checks.some((check) => check.name === 'otf2' && check.reason !== null),
    'this sonde was built without OTF2',
  );
  return sample(`otf2/${name}/traces.otf2`);
}

function openmp(folder: string): string {
  execute('cc', ['-O1', '-fopenmp', join(CHECKOUT, 'web/tests/team.c'), '-o', 'team'], folder);
  return './team';
}

/** The stand-in for a CUDA program. */
function cuda(): string[] {
  const program = join(DOUBLES, 'cuda_work');
  test.skip(!existsSync(program), 'the stand-ins for CUDA are not built');
  return [program, 'init', 'work', 'pause'];
}

/** Products and sums of several shapes. */
function numerics(): string[] {
  const program = join(dirname(SONDE), '../tests/scenarios/programs/bin/numerics');
  test.skip(!existsSync(program), 'the program that calls BLAS is not built');
  return [program, 'classes'];
}

const RECIPES = {
  /** Traced, on four ranks, of which rank 2 computes the longest; see ring.c. */
  ring: (folder, run) => ['run', '--trace', '--budget', 'off', '-o', run, '--', ...ring(folder, 4)],
  /** The same on two ranks, without a trace. */
  profile: (folder, run) => ['run', '--budget', 'off', '-o', run, '--', ...ring(folder, 2)],
  /** One process without MPI, and without a trace. */
  serial: (_, run) => ['run', '-o', run, '--', 'sh', '-c', 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done'],
  /** One process that is measured, which a shell is not. */
  single: (_, run) => ['run', '-o', run, '--', 'awk', 'BEGIN { while (i < 1000000) i++ }'],
  /** Two launches of two ranks, with more events than an offline file lists: 900 rounds, and then 5. */
  launches: (folder, run) => [
    'run',
    '--trace',
    '--budget',
    'off',
    '-o',
    run,
    '--',
    'sh',
    '-c',
    '"$@" 900 && "$@" 5',
    'sh',
    ...ring(folder, 2).slice(0, -1),
  ],
  openmp: (folder, run) => ['run', '--trace', '-o', run, '--', openmp(folder)],
  gpu: (_, run) => ['run', '--trace', '-o', run, '--', ...cuda()],
  tuned: (_, run) => ['run', '--tune', '--functions', 'main', '-o', run, '--', ...numerics()],
  lammps: (folder, run) => ['run', '--trace', '-o', run, '--', ...lammps(folder)],
  /** An experiment whose time goes with a parameter. */
  naps: (_, run) => ['bench', '-o', run, '--runs', '2', '--warmup', '0', '--set', 'n=1,2,4', '--', 'sleep', '0.0{n}'],
  /** Projections logs of a tree search on two PEs. */
  uts: (_, run) => ['import', sample('projections/uts-2pe'), '-o', run],
  /** Imported, with 32 ranks. */
  stencil: (_, run) => ['import', otf2Sample('tracer-stencil4d-32'), '-o', run],
} satisfies Record<string, (folder: string, run: string) => string[]>;

export type RunName = keyof typeof RECIPES;

export function makeRun(folder: string, name: RunName): string {
  const run = join(folder, name);
  mkdirSync(folder, { recursive: true });
  if (!existsSync(run))
    sonde(RECIPES[name](folder, basename(run)), folder, name === 'gpu' ? { LD_LIBRARY_PATH: DOUBLES } : {});
  return run;
}
