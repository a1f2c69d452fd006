// REPORT_SCREENSHOTS names a folder to keep screenshots in. CHROMIUM names the browser, if it is not Debian's.
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { toJUnit } from '../../lib/report/export/junit.ts';
import { renderReport } from '../../lib/report/html.ts';
import { awkwardSample, largeSample, nightlySample } from '../report/samples.ts';

const SAMPLES = { nightly: nightlySample, large: largeSample, awkward: awkwardSample };
const SCREENS = {
  desktop: { viewport: { width: 1240, height: 900 } },
  dark: { viewport: { width: 1240, height: 900 }, colorScheme: 'dark' },
  phone: { viewport: { width: 375, height: 740 } },
};

let browser: Browser;
beforeAll(async () => {
  // No name resolves, so neither the page nor the browser itself can reach another machine.
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--host-resolver-rules=MAP * ~NOTFOUND'],
  });
});
afterAll(() => browser?.close());

it.each(Object.keys(SAMPLES).flatMap((sample) => Object.keys(SCREENS).map((screen) => [sample, screen])))(
  'the %s report opens cleanly on %s',
  async (sample, screen) => {
    const { record, history } = SAMPLES[sample]();
    const page = await browser.newPage({ ...SCREENS[screen], offline: true });
    const events = [];
    for (const event of ['console', 'pageerror', 'request', 'dialog'])
      page.on(event, (what) => events.push(`${event}: ${what.text?.() ?? what.url?.() ?? what}`));
    await page.setContent(renderReport(record, history));

    const seen = await page.evaluate(() => ({
      sideways: document.documentElement.scrollWidth > innerWidth,
      foreign: document.querySelectorAll('script, img, iframe').length,
      verdictInView: document.querySelector('h1').getBoundingClientRect().top < innerHeight / 4,
      emptyCharts: [...document.querySelectorAll('svg')].filter((chart) => !chart.querySelector('circle, rect')).length,
      dark: Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128,
    }));
    expect(seen).toEqual({ sideways: false, foreign: 0, verdictInView: true, emptyCharts: 0, dark: screen === 'dark' });
    expect(events).toEqual([]);
    const folder = process.env.REPORT_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${sample}-${screen}.png`), fullPage: true });
    await page.close();
  },
);

it("JUnit with awkward text is well-formed to the browser's strict parser", async () => {
  const page = await browser.newPage({ offline: true });
  const count = (xml) => {
    const document = new DOMParser().parseFromString(xml, 'text/xml');
    return ['parsererror', 'testcase', 'failure'].map((name) => document.querySelectorAll(name).length);
  };
  expect(await page.evaluate(count, toJUnit(awkwardSample().record))).toEqual([0, 8, 4]);
});
