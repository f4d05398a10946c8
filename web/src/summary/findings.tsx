/** What loses time, ranked, with links to where it can be seen. */
import type { Cause, Loss, Report } from '../api/report';
import { useRun } from '../kit/ask';
import { codeName, duration, percent, siteName } from '../kit/format';
import { colours } from '../kit/palette';
import { Card } from '../kit/parts';
import { href } from '../kit/state';
import { Table, type Column } from '../kit/table';
import { ShowSite, usePlaces } from './places';

const LOSSES: Record<string, string> = {
  imbalance: 'Uneven load',
  serialisation: 'Ranks wait for each other in turn',
  small_messages: 'Many small messages',
  large_messages: 'Large messages',
  communication: 'Time in communication',
  polling: 'Polling',
  io: 'Files',
};

const WAITS: Record<string, string> = {
  late_sender: 'Late sender',
  late_receiver: 'Late receiver',
  collective: 'In a collective',
};

const rankName = ({ rank, world }: { rank: number | null; world?: number }) =>
  world === undefined ? `rank ${rank ?? '?'}` : `rank ${rank ?? '?'} of launch ${world + 1}`;

function culprit(finding: Loss | Cause): string | null {
  if (finding.rank === null) return null;
  const isKnown = finding.function ?? finding.before ?? finding.within;
  return isKnown ? `${rankName(finding)}: ${codeName(finding)}` : rankName(finding);
}

export function Findings({ report: { verdict, trace } }: { report: Report }) {
  const places = usePlaces();
  const { traced } = useRun().layout;
  const lossLink: Column<Loss> = {
    title: 'Timeline',
    value: () => null,
    link: ({ site }) => <ShowSite places={places} site={site} />,
  };
  return (
    <>
      {verdict?.kind === 'losses' && (
        <Card title="Why time is lost" hint="Shares of the time that all ranks had, over the whole run.">
          <Table
            name="losses"
            rows={verdict.losses}
            columns={[
              {
                title: 'Lost',
                value: ({ share }) => share,
                format: percent,
                quality: () => verdict.lost_quality,
                bar: () => colours().wait,
              },
              { title: 'Cause', value: ({ cause }) => LOSSES[cause] ?? cause },
              { title: 'Most of it in', value: ({ site }) => site && siteName(site) },
              { title: 'Because of', value: culprit },
              ...(traced ? [lossLink] : []),
            ]}
          />
        </Card>
      )}
      {trace && trace.causes.length > 0 && (
        <Card
          title="Who waits, and for whom"
          hint="Each wait is traced back to the rank and code at its root. Show goes to the longest one at that call."
        >
          <Table
            name="waits"
            limit={6}
            rows={trace.causes}
            columns={[
              {
                title: 'Waiting',
                value: (row) => row.wait_s,
                format: duration,
                unit: 's',
                quality: (row) => row.wait_quality,
                bar: () => colours().wait,
              },
              { title: 'Kind', value: ({ kind }) => WAITS[kind] ?? kind, isShort: true },
              { title: 'In', value: ({ site }) => site && siteName(site) },
              { title: 'For', value: culprit },
              {
                title: 'Timeline',
                value: () => null,
                link: ({ site, kind }) => <ShowSite places={places} site={site} kind={kind} />,
              },
            ]}
          />
        </Card>
      )}
    </>
  );
}

export function CriticalPath({ trace }: { trace: NonNullable<Report['trace']> }) {
  const path = trace.critical_path;
  const link = (
    <a href={href({ view: 'timeline', path: 1, from: null, to: null, ranks: null })}>Show it in the timeline</a>
  );
  return (
    <Card title="Critical path" span={6} hint={<>Only a gain on this chain shortens the run. {link}</>}>
      <Table
        name="path"
        limit={8}
        rows={path.steps}
        columns={[
          { title: 'Code', value: codeName },
          {
            title: 'Share',
            value: ({ time_s }) => time_s && path.time_s && time_s / path.time_s,
            format: percent,
            quality: (row) => row.time_quality,
          },
          {
            title: 'Time',
            value: (row) => row.time_s,
            format: duration,
            unit: 's',
            quality: (row) => row.time_quality,
            bar: (row) => colours()[row.within ? 'message' : 'compute'],
          },
        ]}
      />
    </Card>
  );
}
