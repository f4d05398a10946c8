/** What all views share: selection, address, keys, saving, plug-ins and the offline file. */
import type { Page } from '@playwright/test';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Comparison } from '../src/api/compare';
import { expect, rowsOf, saved, settled, test } from './fixtures';
import { makeRun, MARKUP } from './runs';
import { CHECKOUT, serve, sonde } from './sonde';

const TITLES = ['Summary', 'Timeline', 'Functions', 'Ranks', 'Communication', 'What if', 'Compare'];
const EXAMPLE = join(CHECKOUT, 'examples/senders.js');

async function visitAll(page: Page, check?: (title: string) => Promise<void>): Promise<void> {
  for (const title of TITLES) {
    await page.getByRole('navigation').getByRole('link', { name: title }).click();
    await settled(page);
    await expect(page.locator('main > *').first()).toBeVisible();
    await expect(page.getByText('This view failed')).toHaveCount(0);
    await expect(page.locator('img')).toHaveCount(0);
    await check?.(title);
  }
}

for (const name of ['serial', 'profile', 'stencil'] as const)
  test(`every view opens on ${name}`, async ({ page, open }) => {
    await open(name);
    await visitAll(page);
  });

test('a drag and keys select time, and the address keeps the state', async ({ page, open }) => {
  await open('ring');
  const selected = page.getByRole('status', { name: 'Selected time' });
  const strip = await page.getByRole('img', { name: 'The whole run' }).boundingBox();
  const { x = 0, y = 0, width = 0 } = strip ?? {};
  const whole = await rowsOf(page, 'activities');
  await page.mouse.move(x + width / 2, y + 9);
  await page.mouse.down();
  await page.mouse.move(x + 0.75 * width, y + 9);
  await page.mouse.up();
  await expect.poll(() => rowsOf(page, 'activities')).not.toEqual(whole);
  const dragged = await selected.textContent();
  for (const key of ['w', 'a', 't', '4']) await page.keyboard.press(key);
  await expect(selected).not.toHaveText(dragged ?? '');
  await expect(page).toHaveURL(/from=.*theme=dark.*view=ranks/);
  await settled(page);
  const shown = [await selected.textContent(), await page.locator('main').textContent()];
  await page.reload();
  await expect
    .poll(async () => [await selected.textContent(), await page.locator('main').textContent()])
    .toEqual(shown);
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  await page.keyboard.press('0');
  await expect(selected).toContainText('The whole run');
  await page.keyboard.press(' ');
  await expect(page).toHaveURL(/[#&]t=/);
  await page.getByRole('button', { name: 'Pause' }).click();
  await page.keyboard.press('?');
  await expect(page.getByRole('dialog')).toContainText('Zoom in');
});

test('an address that makes no sense still shows the run', async ({ page, open }) => {
  await open('ring', 'view=none&run=9&from=9&to=-1&ranks=99,x&t=NaN&waits.sort=99&waits.rows=x&latency=-1');
  await expect(page.getByRole('status', { name: 'Selected time' })).toContainText('The whole run');
  expect((await rowsOf(page, 'activities')).length).toBeGreaterThan(2);
});

test('every view saves as SVG and PNG, with names as text', async ({ page, open }) => {
  await open(['ring', 'profile']);
  await visitAll(page, async (title) => {
    const svg = (await saved(page.getByRole('button', { name: `Save ${title} view as SVG` }))).toString();
    const parsed = await page.evaluate((text) => {
      const picture = new DOMParser().parseFromString(text, 'image/svg+xml');
      return {
        faults: picture.querySelectorAll('parsererror, img, script').length,
        text: picture.documentElement.textContent,
      };
    }, svg);
    expect(parsed.faults).toBe(0);
    expect(parsed.text).toContain(await page.locator('main h2').first().textContent());
  });
  const png = await saved(page.getByRole('button', { name: 'Save Compare view as PNG' }));
  expect([png.toString('latin1', 1, 4), png.readUInt32BE(16)]).toEqual(['PNG', 2800]);
});

test('a table saves all its rows, and no text becomes a formula', async ({ page, open, bench }) => {
  await open(['ring', 'profile'], 'view=compare');
  const changes = (await saved(page.getByRole('button', { name: 'Save changes as CSV' }))).toString();
  const compared = JSON.parse(sonde(['compare', '--json', bench.run('ring'), bench.run('profile')])) as Comparison;
  const relax = compared.functions.find(({ name }) => name === 'relax');
  expect(changes).toContain(`\r\nrelax,${relax?.a_s ?? ''},${relax?.a_quality ?? ''},`);
  await open('ring', 'view=timeline');
  const events = (await saved(page.getByRole('button', { name: 'Save events as CSV' }))).toString();
  expect(events).toContain(`,'=${MARKUP}`);
  expect(events).not.toMatch(/(^|,)"?=/m);
});

test('a view of the user follows the selection, and a broken one harms no other', async ({ page, bench }) => {
  const broken = join(bench.folder, 'broken.js');
  writeFileSync(broken, 'export const title = "Broken"; syntax error');
  const server = await serve([bench.run('ring'), '--plugin', EXAMPLE, '--plugin', broken], bench.folder);
  await page.goto(server.url);
  await page.getByRole('link', { name: 'Senders' }).click();
  await expect(page.getByText(/sent 160 KiB/)).toHaveCount(4);
  await page.getByText('Rank 2 sent').click();
  await expect(page.getByText(/sent 160 KiB/)).toHaveText(['Rank 2 sent 160 KiB']);
  await page.getByRole('link', { name: 'View 2' }).click();
  await expect(page.getByRole('note')).toContainText('could not be loaded');
  expect(await server.stop()).toBe(0);
});

test('the offline file shows every view, keeps markup as text, and says what it leaves out', async ({
  page,
  open,
  bench,
}) => {
  const run = join(bench.folder, `<!--${MARKUP}`);
  cpSync(makeRun(bench.folder, 'ring'), run, { recursive: true });
  const file = join(bench.folder, 'offline.html');
  const said = sonde([
    'view',
    run,
    bench.run('profile'),
    '--html',
    file,
    '--source',
    bench.folder,
    '--plugin',
    EXAMPLE,
  ]);
  expect(readFileSync(file, 'utf8')).not.toContain('onerror=');
  await open('ring', 'ranks=1-2');
  const served = [await rowsOf(page, 'activities'), await rowsOf(page, 'waits')];
  await page.goto(`${pathToFileURL(file).href}#ranks=1-2`);
  await expect.poll(async () => [await rowsOf(page, 'activities'), await rowsOf(page, 'waits')]).toEqual(served);
  await expect(page.getByLabel('Run', { exact: true })).toContainText(MARKUP);
  await expect(page.getByLabel('The run', { exact: true })).toContainText(MARKUP);
  await expect(page.getByRole('region', { name: 'What is missing' })).toContainText(
    /- (.*finer.*)/.exec(said)?.[1] ?? '?',
  );
  await page.getByRole('table', { name: 'waits' }).getByRole('link').first().click();
  await expect(page.getByLabel('Source').locator('[aria-current=true]')).toContainText('MPI_');
  await visitAll(page, () => expect(page.getByText('leaves that out')).toHaveCount(0));
  await page.getByRole('button', { name: 'Reset' }).click();
  await page.getByRole('link', { name: 'Senders' }).click();
  await expect(page.getByText(/sent 160 KiB/)).toHaveCount(4);
});
