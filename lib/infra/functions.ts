import { KubectlV35Layer } from '@aws-cdk/lambda-layer-kubectl-v35';
import { Duration, Size } from 'aws-cdk-lib';
import { PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, type CfnFunction, Code, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { DEPLOYMENT_VARIABLE, type Deployment } from '../runtime/deployment.ts';
import { lambdaAssets } from './assets.ts';
import { except } from './exceptions.ts';
import { FUNCTIONS, type FunctionName, type RoleKind } from './function-specs.ts';
import { permissionsOf } from './permissions/roles.ts';
import { allow, type Resources } from './permissions/statements.ts';

export interface FunctionsProps {
  resources: Resources;
  clusterAdmins: string[];
  logGroup: ILogGroup;
}

/** The layer's folders come before Lambda's usual PATH. helm keeps its cache under HOME, and only /tmp is writable. */
const TOOLS = { PATH: '/opt/kubectl:/opt/helm:/var/lang/bin:/usr/local/bin:/usr/bin:/bin', HOME: '/tmp' };

/** The schedules' target is named in advance, because every function's environment holds its ARN. */
export const scheduleTargetName = (deploymentId: string): string => `${deploymentId}-schedule-fired`;

/** One Lambda for each step and trigger, and one role for each kind of them. */
export class Functions extends Construct {
  readonly byName: Record<FunctionName, Lambda>;
  readonly roles: Role[] = [];
  private readonly props: FunctionsProps;

  constructor(scope: Construct, id: string, props: FunctionsProps) {
    super(scope, id);
    this.props = props;
    const { resources, logGroup } = props;
    const clusterAdmins = [this.role('kubernetes').roleArn, ...props.clusterAdmins];
    const deployment: Deployment = { ...resources, roles: { ...resources.roles, clusterAdmins } };
    const environment = { [DEPLOYMENT_VARIABLE]: logGroup.stack.toJsonString(deployment) };
    const code = Code.fromAsset(lambdaAssets());
    const kubectl = new KubectlV35Layer(this, 'Kubectl');

    const entries = Object.entries(FUNCTIONS).map(([name, { kind, memoryMiB, timeoutSeconds, diskMiB }]) => {
      const inVpc = kind === 'kubernetes';
      const lambda = new Lambda(this, name, {
        functionName: name === 'schedule-fired' ? scheduleTargetName(resources.id) : undefined,
        description: `eksbench ${name}`,
        runtime: Runtime.NODEJS_24_X,
        // The layer's programs are built for x86-64 only.
        architecture: inVpc ? Architecture.X86_64 : Architecture.ARM_64,
        layers: inVpc ? [kubectl] : undefined,
        code,
        handler: `${name}.handler`,
        role: this.role(kind),
        memorySize: memoryMiB,
        timeout: Duration.seconds(timeoutSeconds),
        ephemeralStorageSize: diskMiB ? Size.mebibytes(diskMiB) : undefined,
        environment: inVpc ? { ...environment, ...TOOLS } : environment,
        logGroup,
      });
      if (inVpc) {
        const vpcConfig = { subnetIds: resources.subnetIds, securityGroupIds: [resources.securityGroupId] };
        (lambda.node.defaultChild as CfnFunction).vpcConfig = vpcConfig;
      }
      return [name, lambda];
    });
    this.byName = Object.fromEntries(entries);
    except(this, 'L1', 'The code is bundled and tested for Node 24.');
  }

  role(kind: RoleKind): Role {
    const id = `${kind}-role`;
    const made = this.roles.find((role) => role.node.id === id);
    if (made) return made;
    const logging = allow('logs', ['CreateLogStream', 'PutLogEvents'], this.props.logGroup.logGroupArn);
    const statements = [logging, ...permissionsOf(kind, this.props.resources)];
    const role = new Role(this, id, {
      description: `eksbench functions of the kind ${kind}`,
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
      inlinePolicies: { [kind]: new PolicyDocument({ statements }) },
    });
    except(role, 'IAM5', "A run's resources are named as it runs, so prefixes and tag conditions confine these.");
    this.roles.push(role);
    return role;
  }
}
