/** What --tune chose, and what that saved. */
import type { TunedClass, TuningSummary } from '../api/report-modules';
import { duration, integer } from '../kit/format';
import { Card, Facts, Value } from '../kit/parts';
import { Table, timeColumn } from '../kit/table';

function rangeOf({ saved_low_s: low, saved_high_s: high }: TuningSummary): string {
  return typeof low === 'number' && typeof high === 'number' ? ` (${duration(low)} to ${duration(high)})` : '';
}

export function Tuning({ classes, summary }: { classes: TunedClass[]; summary: TuningSummary }) {
  if (classes.length === 0) return null;
  return (
    <Card
      title="Tuning"
      hint="A saving is against the default, net of exploring, and summed over threads. It is not known where the default was never timed."
    >
      <Facts
        facts={[
          [
            'Saved',
            <span key="">
              <Value value={summary.saved_s} quality={summary.saved_quality} format={duration} />
              {rangeOf(summary)}
            </span>,
          ],
          [
            summary.mode === 'frozen' ? 'Loading' : 'Exploring',
            <Value key="" value={summary.exploring_s} quality="estimated" format={duration} />,
          ],
          ...summary.fixed_settings.map(({ setting, saved_s: saved }): [string, string] => [
            `To save about ${duration(saved)} without sonde`,
            setting,
          ]),
        ]}
      />
      <Table
        name="tuning"
        limit={8}
        rows={classes}
        columns={[
          { title: 'Function', value: (row) => row.function },
          { title: 'Shape', value: (row) => row.shape },
          { title: 'Choice', value: (row) => (row.kept_alike ? 'default, alike on all ranks' : row.choice) },
          { title: 'Calls', value: (row) => row.calls, format: integer },
          { title: 'Time', value: (row) => row.time_s, format: duration, unit: 's', quality: () => 'estimated' },
          timeColumn('Saved', 'saved'),
        ]}
      />
    </Card>
  );
}
