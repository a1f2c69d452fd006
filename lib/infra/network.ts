import { CfnSecurityGroup, CfnSecurityGroupIngress } from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { InputError } from '../runtime/errors.ts';
import type { EksBenchProps, VpcIds } from './props.ts';
import { BenchVpc } from './vpc.ts';

const DEFAULT_ZONES = 3;

type Ports = [from: number, to: number];

/** The VPC, ours or the user's, and the two security groups that outlive runs. */
export class Network extends Construct implements VpcIds {
  readonly vpcId: string;
  readonly subnetIds: string[];
  /** Whether the stack made the VPC, and so deletes it. */
  readonly ownsVpc: boolean;
  /** Known only in the stack's own VPC. */
  readonly natGatewayId?: string;
  readonly securityGroupId: string;
  readonly storageSecurityGroupId: string;

  constructor(scope: Construct, id: string, props: Pick<EksBenchProps, 'vpc' | 'zones'>) {
    super(scope, id);
    const vpc = props.vpc ?? new BenchVpc(this, 'Own', props.zones ?? DEFAULT_ZONES);
    this.ownsVpc = !props.vpc;
    if (vpc instanceof BenchVpc) this.natGatewayId = vpc.natGatewayId;
    this.vpcId = vpc.vpcId;
    this.subnetIds = 'subnetIds' in vpc ? vpc.subnetIds : vpc.selectSubnets({ onePerAz: true }).subnetIds;
    if (!('subnetIds' in vpc) && vpc.privateSubnets.length + vpc.isolatedSubnets.length === 0) {
      throw new InputError('The VPC has only public subnets, where a Lambda has no route out: add private ones');
    }
    if (this.subnetIds.length < 2) {
      throw new InputError(`EKS needs subnets in two zones, and the VPC gives ${this.subnetIds.length}`);
    }
    this.securityGroupId = this.club('Api', 'eksbench: control planes and the Lambdas that call them', [[443, 443]]);
    this.storageSecurityGroupId = this.club('Storage', 'eksbench: nodes and the file systems that they mount', [
      [988, 988],
      [1018, 1023],
      [2049, 2049],
    ]);
  }

  /** A group that admits only its own members. */
  private club(id: string, groupDescription: string, ports: Ports[]): string {
    const groupId = new CfnSecurityGroup(this, id, { vpcId: this.vpcId, groupDescription }).attrGroupId;
    for (const [fromPort, toPort] of ports) {
      const rule = { groupId, sourceSecurityGroupId: groupId, ipProtocol: 'tcp', fromPort, toPort };
      new CfnSecurityGroupIngress(this, `${id}${fromPort}`, rule);
    }
    return groupId;
  }
}
