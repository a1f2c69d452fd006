import { copy } from '../../copy.ts';
import { awsError } from '../errors.ts';
import { filterBy, once, tagList } from '../requests.ts';
import { creationTags, describe, need } from './resources.ts';

export function templateOf(aws, { LaunchTemplateId: id, LaunchTemplateName: name }) {
  if (id && name) throw awsError('InvalidParameterCombination', 'Give a launch template ID or a name, not both');
  if (id) return need(aws.templates, id);
  const [found] = aws.templates.visible((template) => template.name === name);
  if (found) return found;
  throw awsError('InvalidLaunchTemplateName.NotFoundException', `The launch template ${name} does not exist`);
}

export function versionNumber(template, version = '$Default') {
  const number = { $Default: 1, $Latest: template.versions.length }[version] ?? Number(version);
  if (template.versions[number - 1]) return number;
  throw awsError('InvalidLaunchTemplateId.VersionNotFound', `Could not find launch template version ${version}`);
}

/** EC2 checks little here: most mistakes in a template show only when an instance is launched from it. */
function checkData(data) {
  if (!data || !Object.keys(data).length) throw awsError('MissingParameter', 'LaunchTemplateData is required');
  if (data.UserData === undefined) return copy(data);
  const bytes = Buffer.from(data.UserData, 'base64');
  if (bytes.toString('base64') !== data.UserData)
    throw awsError('InvalidUserData.Malformed', 'Invalid BASE64 encoding');
  if (bytes.length > 16384) throw awsError('InvalidUserData.Malformed', 'User data is limited to 16384 bytes');
  return copy(data);
}

const templateView = (template) => ({
  LaunchTemplateId: template.id,
  LaunchTemplateName: template.name,
  CreateTime: new Date(template.createdAt),
  DefaultVersionNumber: 1,
  LatestVersionNumber: template.versions.length,
  Tags: tagList(template.tags),
});

const versionView = (template, number) => ({
  LaunchTemplateId: template.id,
  LaunchTemplateName: template.name,
  VersionNumber: number,
  DefaultVersion: number === 1,
  LaunchTemplateData: template.versions[number - 1],
});

const placementView = (aws, group) => ({
  GroupId: group.id,
  GroupName: group.name,
  GroupArn: aws.arn('ec2', `placement-group/${group.name}`),
  Strategy: group.strategy,
  State: 'available',
  Tags: tagList(group.tags),
});

function placementGroupNamed(aws, name) {
  const [found] = aws.placementGroups.visible((group) => group.name === name);
  return found ?? need(aws.placementGroups, name);
}

export const operations = {
  CreateLaunchTemplate(aws, input) {
    const { LaunchTemplateName: name, ClientToken } = input;
    if (!/^[\w().\-/]{3,128}$/.test(name)) {
      throw awsError('InvalidLaunchTemplateName.MalformedException', `The launch template name ${name} is not valid`);
    }
    if (ClientToken?.length > 128) throw awsError('InvalidParameterValue', 'The client token is over 128 characters');
    return once(aws, 'CreateLaunchTemplate', ClientToken, input, 'IdempotentParameterMismatch', () => {
      if (aws.templates.all((template) => template.name === name).length) {
        throw awsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
      }
      const versions = [checkData(input.LaunchTemplateData)];
      const tags = creationTags(input, 'launch-template');
      return { LaunchTemplate: templateView(aws.templates.add({ id: aws.newId('lt'), name, versions, tags })) };
    });
  },

  CreateLaunchTemplateVersion: (aws, input) =>
    once(aws, 'CreateLaunchTemplateVersion', input.ClientToken, input, 'IdempotentParameterMismatch', () => {
      const template = templateOf(aws, input);
      const source = input.SourceVersion && template.versions[versionNumber(template, input.SourceVersion) - 1];
      const number = template.versions.push({ ...source, ...checkData(input.LaunchTemplateData) });
      return { LaunchTemplateVersion: versionView(template, number) };
    }),

  DescribeLaunchTemplates(aws, input) {
    const named = input.LaunchTemplateNames?.map((LaunchTemplateName) => templateOf(aws, { LaunchTemplateName }).id);
    const fields = { 'launch-template-name': (template) => template.name };
    return describe(aws.templates, input, named ?? input.LaunchTemplateIds, fields, 'LaunchTemplates', templateView);
  },

  DescribeLaunchTemplateVersions(aws, input) {
    const template = templateOf(aws, input);
    const numbers = (input.Versions ?? template.versions.map((_, at) => at + 1)).map((it) =>
      versionNumber(template, it),
    );
    return { LaunchTemplateVersions: numbers.map((number) => versionView(template, number)) };
  },

  DeleteLaunchTemplate(aws, input) {
    const template = templateOf(aws, input);
    aws.templates.delete(template.id);
    return { LaunchTemplate: templateView(template) };
  },

  CreatePlacementGroup(aws, input) {
    const { GroupName: name, Strategy: strategy } = input;
    if (!/^[ -~]{1,255}$/.test(name ?? '') || !['cluster', 'spread', 'partition'].includes(strategy)) {
      throw awsError('InvalidParameterValue', `Invalid placement group ${name} with strategy ${strategy}`);
    }
    if (aws.placementGroups.all((group) => group.name === name).length) {
      throw awsError('InvalidPlacementGroup.Duplicate', `The placement group '${name}' already exists.`);
    }
    const tags = creationTags(input, 'placement-group');
    return {
      PlacementGroup: placementView(aws, aws.placementGroups.add({ id: aws.newId('pg'), name, strategy, tags })),
    };
  },

  /** This listing has no pages. */
  DescribePlacementGroups(aws, { GroupNames = [], GroupIds = [], Filters }) {
    const named = [
      ...GroupNames.map((name) => placementGroupNamed(aws, name)),
      ...GroupIds.map((id) => need(aws.placementGroups, id)),
    ];
    const fields = { 'group-name': (it) => it.name, strategy: (it) => it.strategy, state: () => 'available' };
    const found = (named.length ? named : aws.placementGroups.visible()).filter(
      filterBy(aws, Filters, fields, 'placement groups'),
    );
    return { PlacementGroups: found.map((group) => placementView(aws, group)) };
  },

  DeletePlacementGroup(aws, { GroupName }) {
    const group = placementGroupNamed(aws, GroupName);
    if (aws.instances.all((it) => it.placementGroup === group && it.state !== 'terminated').length) {
      throw awsError(
        'InvalidPlacementGroup.InUse',
        `The placement group '${GroupName}' is in use and may not be deleted.`,
      );
    }
    aws.placementGroups.delete(group.id);
    return {};
  },
};
