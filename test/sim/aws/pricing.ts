import { priceOf } from './ec2/instance-types.ts';
import { notImplemented } from './errors.ts';
import { page } from './requests.ts';

const PLAIN = {
  operatingSystem: 'Linux',
  tenancy: 'Shared',
  preInstalledSw: 'NA',
  capacitystatus: 'Used',
  licenseModel: 'No License required',
  marketoption: 'OnDemand',
  operation: 'RunInstances',
};

/** The price list has many products for one type. Those that a careless filter lets through come first here. */
const VARIANTS = [
  [{ marketoption: 'CapacityBlock', operation: 'RunInstances:CB' }, 0],
  [{ capacitystatus: 'AllocatedCapacityReservation' }, 0],
  [{ operatingSystem: 'Windows', operation: 'RunInstances:0002' }, 1.4],
  [{ tenancy: 'Dedicated' }, 1.1],
  [{ preInstalledSw: 'SQL Std', operation: 'RunInstances:0004' }, 2],
  [{}, 1],
];

/** gp3 is three products: family, unit, price in us-east-1. */
const GP3 = [
  ['Provisioned Throughput', 'GiBps-mo', 40.96],
  ['System Operation', 'IOPS-Mo', 0.005],
  ['Storage', 'GB-Mo', 0.08],
];

function instanceOffers(aws, instanceType) {
  const usd = priceOf(aws, instanceType);
  return (usd === undefined ? [] : VARIANTS)
    .filter(([{ marketoption }]) => !marketoption || /^(p|trn)/.test(instanceType))
    .map(([variant, factor]) => ({
      ...{ productFamily: 'Compute Instance', unit: 'Hrs', usd: usd * factor },
      attributes: { instanceType, regionCode: aws.region, ...PLAIN, ...variant },
    }));
}

const gp3Offers = (aws) =>
  GP3.map(([productFamily, unit, usd]) => ({
    ...{ productFamily, unit, usd: usd * aws.settings.storagePrices },
    attributes: { volumeApiName: 'gp3', regionCode: aws.region },
  }));

function product(aws, { productFamily, attributes, unit, usd }, index) {
  const sku = `SKU${index}`;
  const dimension = { unit, beginRange: '0', endRange: 'Inf', pricePerUnit: { USD: usd.toFixed(10) } };
  const date = `${new Date(aws.clock.now()).toISOString().slice(0, 7)}-01T00:00:00Z`;
  const term = { sku, effectiveDate: date, priceDimensions: { [`${sku}.JRTCKXETXF.6YS6EN2CT7`]: dimension } };
  return JSON.stringify({
    serviceCode: 'AmazonEC2',
    product: { sku, productFamily, attributes },
    terms: { OnDemand: { [`${sku}.JRTCKXETXF`]: term } },
    publicationDate: date,
  });
}

export const operations = {
  GetProducts(aws, { ServiceCode, Filters = [], NextToken, MaxResults = 100 }) {
    const wanted = (name) => Filters.find(({ Field }) => Field.toLowerCase() === name)?.Value;
    const instanceType = wanted('instancetype');
    if (ServiceCode !== 'AmazonEC2' || !(instanceType || wanted('volumeapiname') === 'gp3'))
      throw notImplemented(aws, 'prices of anything but one instance type, or gp3');
    const matches = (attributes) =>
      Filters.every(({ Type, Field, Value }) => {
        const key = Object.keys(attributes).find((name) => name.toLowerCase() === Field.toLowerCase());
        if (!key || !['TERM_MATCH', 'EQUALS'].includes(Type))
          throw notImplemented(aws, `the price filter ${Type} ${Field}`);
        return attributes[key].toLowerCase() === Value.toLowerCase();
      });
    const products = (instanceType ? instanceOffers(aws, instanceType) : gp3Offers(aws))
      .filter(({ productFamily, attributes }) => matches({ productFamily, ...attributes }))
      .map((offer, index) => product(aws, offer, index));
    const [PriceList, next] = page(aws, products, NextToken, MaxResults);
    return { FormatVersion: 'aws_v1', PriceList, NextToken: next };
  },
};
