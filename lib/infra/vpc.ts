import { Aws, Fn, Tags, Validations } from 'aws-cdk-lib';
import {
  CfnEIP,
  CfnInternetGateway,
  CfnNatGateway,
  CfnRoute,
  CfnRouteTable,
  CfnSubnet,
  CfnSubnetRouteTableAssociation,
  CfnVPC,
  CfnVPCEndpoint,
  CfnVPCGatewayAttachment,
} from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { InputError } from '../runtime/errors.ts';
import { NO_CONTROL_PLANE } from '../targets/eks/control-plane-zones.ts';
import { except } from './exceptions.ts';
import type { VpcIds } from './props.ts';

const ANYWHERE = '0.0.0.0/0';

/** Made of plain resources because the CDK's Vpc takes no zone ids, and only two zones unless it may look them up. */
export class BenchVpc extends Construct implements VpcIds {
  readonly vpcId: string;
  readonly subnetIds: string[];
  readonly natGatewayId: string;

  constructor(scope: Construct, id: string, wanted: number | string[]) {
    super(scope, id);
    const zones =
      typeof wanted === 'number' ? Array.from({ length: wanted }, (_, index) => Fn.select(index, Fn.getAzs())) : wanted;
    const [natZone, ...others] = zones.filter((zone) => !NO_CONTROL_PLANE.includes(zone));
    if (!natZone || others.length === 0) {
      throw new InputError(
        `EKS needs two zones besides ${NO_CONTROL_PLANE.join(', ')}: add one to ${zones.join(', ')}`,
      );
    }

    const vpc = new CfnVPC(this, 'Vpc', { cidrBlock: '10.0.0.0/16', enableDnsHostnames: true, enableDnsSupport: true });
    except(vpc, 'VPC7', 'Nothing here accepts traffic from outside, and flow logs of GPU fleets are billed by volume.');
    const vpcId = vpc.ref;
    this.vpcId = vpcId;
    Validations.of(this).acknowledge({ id: 'CloudFormation-Validate::W3010', reason: 'The user chose these zones.' });
    Tags.of(this).add('Name', this.node.path);

    const gatewayId = new CfnInternetGateway(this, 'InternetGateway').ref;
    const attachment = new CfnVPCGatewayAttachment(this, 'Attachment', { vpcId, internetGatewayId: gatewayId });
    const outside = new CfnRouteTable(this, 'PublicRoutes', { vpcId });
    const route = { routeTableId: outside.ref, destinationCidrBlock: ANYWHERE, gatewayId };
    new CfnRoute(this, 'PublicRoute', route).addResourceDependency(attachment);
    const nat = new CfnNatGateway(this, 'Nat', {
      subnetId: this.subnet('Public', natZone, '10.0.224.0/24', outside),
      allocationId: new CfnEIP(this, 'NatAddress', { domain: 'vpc' }).attrAllocationId,
    });
    nat.addResourceDependency(attachment);
    this.natGatewayId = nat.ref;

    const inside = new CfnRouteTable(this, 'PrivateRoutes', { vpcId });
    new CfnRoute(this, 'PrivateRoute', {
      routeTableId: inside.ref,
      destinationCidrBlock: ANYWHERE,
      natGatewayId: nat.ref,
    });
    // Datasets and image layers would otherwise pay for every byte through the NAT gateway.
    for (const service of ['s3', 'dynamodb']) {
      const serviceName = `com.amazonaws.${Aws.REGION}.${service}`;
      new CfnVPCEndpoint(this, `${service}Endpoint`, { vpcId, serviceName, routeTableIds: [inside.ref] });
    }
    // A GPU node takes a hundred addresses or so, and a pool is in one zone.
    this.subnetIds = zones.map((zone, index) =>
      this.subnet(`Private${index}`, zone, `10.0.${index * 32}.0/19`, inside),
    );
  }

  private subnet(id: string, zone: string, cidrBlock: string, routes: CfnRouteTable): string {
    const place = /-az\d+$/.test(zone) ? { availabilityZoneId: zone } : { availabilityZone: zone };
    const subnetId = new CfnSubnet(this, id, { vpcId: this.vpcId, cidrBlock, ...place }).ref;
    new CfnSubnetRouteTableAssociation(this, `${id}Routing`, { subnetId, routeTableId: routes.ref });
    return subnetId;
  }
}
