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

function product(aws, attributes, usd, index) {
  const sku = `SKU${index}`;
  const dimension = { unit: 'Hrs', beginRange: '0', endRange: 'Inf', pricePerUnit: { USD: usd.toFixed(10) } };
  const date = `${new Date(aws.clock.now()).toISOString().slice(0, 7)}-01T00:00:00Z`;
  const term = { sku, effectiveDate: date, priceDimensions: { [`${sku}.JRTCKXETXF.6YS6EN2CT7`]: dimension } };
  return JSON.stringify({
    serviceCode: 'AmazonEC2',
    product: { sku, productFamily: 'Compute Instance', attributes },
    terms: { OnDemand: { [`${sku}.JRTCKXETXF`]: term } },
    publicationDate: date,
  });
}

export const operations = {
  GetProducts(aws, { ServiceCode, Filters = [], NextToken, MaxResults = 100 }) {
    const instanceType = Filters.find(({ Field }) => Field.toLowerCase() === 'instancetype')?.Value;
    if (ServiceCode !== 'AmazonEC2' || !instanceType)
      throw notImplemented(aws, 'prices of anything but one instance type');
    const usd = priceOf(aws, instanceType);
    const matches = (attributes) =>
      Filters.every(({ Type, Field, Value }) => {
        const key = Object.keys(attributes).find((name) => name.toLowerCase() === Field.toLowerCase());
        if (!key || !['TERM_MATCH', 'EQUALS'].includes(Type))
          throw notImplemented(aws, `the price filter ${Type} ${Field}`);
        return attributes[key].toLowerCase() === Value.toLowerCase();
      });
    const products = (usd === undefined ? [] : VARIANTS).flatMap(([variant, factor], index) => {
      const attributes = { instanceType, regionCode: aws.region, ...PLAIN, ...variant };
      if (variant.marketoption && !/^(p|trn)/.test(instanceType)) return [];
      return matches(attributes) ? [product(aws, attributes, usd * factor, index)] : [];
    });
    const [PriceList, next] = page(aws, products, NextToken, MaxResults);
    return { FormatVersion: 'aws_v1', PriceList, NextToken: next };
  },
};
