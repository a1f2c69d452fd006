import { PricingClient, paginateGetProducts } from '@aws-sdk/client-pricing';
import type { Price } from '../../../plan/plan.ts';
import { GP3_USD_PER_GIB_MONTH, LIST_REGION } from '../../../plan/prices.ts';
import { timestamp } from '../../../runtime/clock.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import type { Finding } from './checklist.ts';

/** The Price List API has endpoints in only a few regions, and each answers for all. */
const PRICING_REGION = 'us-east-1';

interface Product {
  terms?: { OnDemand?: Record<string, { priceDimensions: Record<string, { pricePerUnit: { USD?: string } }> }> };
}

/** The on-demand price in USD of an EC2 product in the deployment's region, or 0 if it has none. */
async function listPrice(world: World, attributes: Record<string, string>): Promise<number> {
  const terms = { ...attributes, regionCode: deploymentOf(world).region };
  const pages = paginateGetProducts(
    { client: world.aws(PricingClient, { region: PRICING_REGION }) },
    {
      ServiceCode: 'AmazonEC2',
      Filters: Object.entries(terms).map(([Field, Value]) => ({ Type: 'TERM_MATCH', Field, Value })),
    },
  );
  const prices = (await everyPage(pages, (page) => page.PriceList))
    .flatMap((text) => Object.values((JSON.parse(String(text)) as Product).terms?.OnDemand ?? {}))
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit.USD ?? 0));
  // A type's Capacity Blocks are listed beside it, at a price of 0.
  return Math.max(0, ...prices);
}

export async function checkPrice(world: World, instanceType: string): Promise<Finding<Price>> {
  const usdPerHour = await listPrice(world, {
    instanceType,
    operatingSystem: 'Linux',
    tenancy: 'Shared',
    preInstalledSw: 'NA',
    capacitystatus: 'Used',
  });
  if (!(usdPerHour > 0)) return { detail: `AWS lists no on-demand price in ${deploymentOf(world).region}` };
  const date = timestamp(world.clock).slice(0, 10);
  return { detail: `${usdPerHour} USD an hour on demand`, value: { usdPerHour, date, source: 'live' } };
}

/** Gives how much dearer the region is than that of the listed prices, going by gp3. The others move roughly with it. */
export async function checkPriceLevel(world: World): Promise<Finding<number>> {
  const { region } = deploymentOf(world);
  if (region === LIST_REGION) return { detail: `the listed prices are those of ${region}`, value: 1 };
  const usd = await listPrice(world, { productFamily: 'Storage', volumeApiName: 'gp3' });
  if (!(usd > 0)) throw new Error(`AWS lists no price for gp3 in ${region}, so those of ${LIST_REGION} stand`);
  const value = Math.max(1, usd / GP3_USD_PER_GIB_MONTH);
  return { detail: `storage and traffic count at ${value.toFixed(2)} times the prices of ${LIST_REGION}`, value };
}
