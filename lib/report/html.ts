import type { History } from '../analysis/baseline.ts';
import type { RunRecord } from '../results/record.ts';
import { headline } from './findings.ts';
import { bandwidthCharts } from './html/bandwidth.ts';
import { figures } from './html/chart.ts';
import { environmentSection, expectationsSection, failuresSection, teardownSection } from './html/details.ts';
import { historyCharts } from './html/history.ts';
import { priceCharts } from './html/price.ts';
import { resultsSection, verdictSection } from './html/results.ts';
import { sampleCharts } from './html/samples.ts';
import { scalingCharts } from './html/scaling.ts';
import { STYLE } from './html/style.ts';
import { timelineSection } from './html/timeline.ts';
import { type Content, Markup, markup } from './markup.ts';

/** One file with no script, which asks the network for nothing. `history` holds earlier runs, newest first. */
export function renderReport(record: RunRecord, history: History): string {
  const all: [id: string, title: string, body: Content][] = [
    ['results', 'Results', resultsSection(record)],
    ['samples', 'Side by side', figures(sampleCharts(record))],
    ['scaling', 'Scaling', figures(scalingCharts(record))],
    ['bandwidth', 'NCCL bandwidth', figures(bandwidthCharts(record))],
    ['price', 'Price and performance', figures(priceCharts(record))],
    ['history', 'History', figures(historyCharts(record, history))],
    ['expectations', 'Expectations', expectationsSection(record)],
    ['timeline', 'Time and money', timelineSection(record)],
    ['failures', 'Failures', failuresSection(record)],
    ['teardown', 'Teardown', teardownSection(record)],
    ['environment', 'Environment', environmentSection(record)],
  ];
  const sections = all.filter(([, , body]) => body);
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>${record.name}: ${headline(record).text}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
${verdictSection(record)}
<nav>${sections.map(([id, title]) => markup`<a href="#${id}">${title}</a>`)}</nav>
<main>
${sections.map(([id, title, body]) => markup`<section id="${id}"><h2>${title}</h2>${body}</section>\n`)}
</main>
</body>
</html>
`.source;
}
