/** Summary, What if and Compare, against what the commands print. */
import { join } from 'node:path';
import type { Comparison, Curve } from '../src/api/compare';
import type { Prediction } from '../src/api/report';
import { duration, marked, percent } from '../src/kit/format';
import { expect, rowsOf, settled, test } from './fixtures';
import { reportOf, sonde } from './sonde';

for (const name of ['ring', 'lammps', 'stencil', 'profile'] as const)
  test(`the summary of ${name} has the report's figures`, async ({ page, open, bench }) => {
    await open(name);
    const { verdict, mpi, trace, run, functions } = reportOf(bench.run(name));
    await expect(page.locator('.lead')).toHaveText(verdict?.text ?? '');
    await expect(page.locator('.facts dd').first()).toHaveText(duration(run.wall_s ?? NaN));
    const parallel = marked(mpi?.efficiency.parallel, mpi?.efficiency.parallel_quality ?? 'unavailable', percent);
    await expect(page.locator('.efficiency .share').first()).toHaveText(parallel);
    expect((await rowsOf(page, 'hottest'))[0]?.[0]).toBe(functions?.[0]?.name);
    const causes = (trace?.causes ?? []).slice(0, 6).map((cause) => marked(cause.wait_s, cause.wait_quality, duration));
    expect((await rowsOf(page, 'waits')).map(([time]) => time)).toEqual(causes);
    for (const warning of run.warnings)
      await expect(page.getByRole('region', { name: 'What is missing' })).toContainText(warning);
  });

test('a finding leads to its longest wait in the timeline, and Back returns', async ({ page, open, bench }) => {
  await open('ring');
  const site = reportOf(bench.run('ring')).trace?.causes[0]?.site;
  await page.getByRole('table', { name: 'waits' }).getByRole('link').first().click();
  await expect(page.getByRole('status', { name: 'Selected time' })).not.toContainText('whole run');
  await expect(page.getByLabel('Source').locator('[aria-current=true]')).toContainText(`${site?.line ?? ''}`);
  await expect(page.getByLabel('Source').locator('[aria-current=true]')).toContainText(site?.name ?? '?');
  await page.goBack();
  await expect(page.getByRole('status', { name: 'Selected time' })).toContainText('whole run');
});

test('the summary follows the selection', async ({ page, open, bench }) => {
  await open('ring');
  const waiting = async () => (await rowsOf(page, 'activities')).find(([label]) => label === 'Waiting')?.[2];
  type Ranks = { mpi: { per_rank: { waits: Record<string, number> }[] } };
  const waits = reportOf<Ranks>(bench.run('ring'), '--ranks').mpi.per_rank[1]?.waits ?? {};
  await page.getByLabel('Ranks', { exact: true }).fill(' 1, ');
  await page.keyboard.press('Enter');
  await expect.poll(waiting).toBe(duration(Object.values(waits).reduce((sum, wait) => sum + wait)));
});

test('a slider gives what sonde predict does', async ({ page, open, bench }) => {
  await open('ring', 'view=what-if');
  await page.getByRole('slider', { name: 'Added latency' }).fill('-3');
  const prediction = JSON.parse(sonde(['predict', bench.run('ring'), '--json', '--add-latency', '1ms'])) as Prediction;
  await expect(page.locator('.lead')).toContainText(`would take about ${duration(prediction.predicted_s)}`);
  await expect(page.getByText('sonde predict ring --add-latency 1000us')).toBeVisible();
  await open('profile', 'view=what-if');
  await expect(page.getByRole('note')).toContainText('needs a trace');
});

test('two runs are compared', async ({ page, open, bench }) => {
  await open(['profile', 'ring'], 'view=compare&changes.rows=10000');
  await settled(page);
  const compared = JSON.parse(sonde(['compare', '--json', bench.run('profile'), bench.run('ring')])) as Comparison;
  const relax = compared.functions.find((each) => each.name === 'relax');
  const row = (await rowsOf(page, 'changes')).find(([name]) => name === 'relax');
  expect(row?.slice(1, 3)).toEqual(
    (['a', 'b'] as const).map((side) =>
      marked(relax?.[`${side}_s`], relax?.[`${side}_quality`] ?? 'unavailable', duration),
    ),
  );
  expect(row?.slice(4, 6)).toEqual(['40', '80']);
  await expect(page.getByRole('img', { name: 'From the ideal time to the measured one' })).toBeVisible();
  expect(await rowsOf(page, 'differences')).toContainEqual(['ranks', '2', '4']);
  expect((await rowsOf(page, 'scaling')).map((cells) => cells.slice(0, 2))).toEqual([
    ['profile', '2'],
    ['ring', '4'],
  ]);
});

test('an experiment opens with its variants, curves and fits, offline too', async ({ page, open, bench }) => {
  const compared = JSON.parse(sonde(['compare', '--json', 'naps'], join(bench.run('naps'), '..'))) as {
    variants: Comparison[];
    curves: Curve[];
  };
  const file = join(bench.folder, 'naps.html');
  sonde(['view', 'naps', '--html', file], bench.folder);
  for (const isOffline of [false, true]) {
    await (isOffline ? page.goto(`file://${file}`) : open('naps'));
    await expect(page.getByRole('img', { name: 'Wall time against n' })).toBeVisible();
    await expect(page.locator('.fit')).toHaveText(compared.curves[0]?.fits[0]?.text ?? 'no fit');
    expect((await rowsOf(page, 'variants')).map((cells) => cells.at(-1))).toEqual([
      '',
      ...compared.variants.map(({ verdict }) => verdict),
    ]);
    await page.getByRole('table', { name: 'variants' }).getByText('n=4').click();
    await expect(page.locator('.lead')).toContainText(compared.variants[1]?.text ?? 'no verdict');
  }
});

test('imported Charm++ logs show their chares, the runtime’s time, and what they can’t tell', async ({
  page,
  open,
}) => {
  await open('uts');
  expect((await rowsOf(page, 'chares'))[0]).toEqual(['SearchNode', '–', '128 B', '3,987', '2,034', '–', '–', '–']);
  expect((await rowsOf(page, 'activities')).map(([label]) => label)).toContain('Runtime');
  await expect(page.getByRole('region', { name: 'What is missing' })).toContainText(
    'Projections does not record these',
  );
});

test('a tuned run lists its decisions', async ({ page, open, bench }) => {
  await open('tuned');
  const classes = reportOf(bench.run('tuned')).tuning ?? [];
  const rows = await rowsOf(page, 'tuning');
  expect(rows).toHaveLength(8);
  expect(rows.map((cells) => [...cells.slice(0, 3), cells[5]])).toEqual(
    classes
      .slice(0, 8)
      .map((row) => [row.function, row.shape, row.choice, marked(row.saved_s, row.saved_quality, duration)]),
  );
});
