import type { Experiment } from '../config/experiment.ts';
import type { Place } from '../config/problems.ts';
import type { Config } from '../config/read.ts';
import type { Checked } from '../config/validate.ts';
import type { ManifestFiles } from './manifest-files.ts';
import type { InstanceType, Scalar, TargetName } from './plan.ts';

/** What every part of planning shares. */
export interface Planning {
  config: Config;
  target: TargetName;
  trigger: string;
  liveTypes: InstanceType[];
  manifests: ManifestFiles;
  notes: Set<string>;
}

/** An experiment with one combination of its matrix filled in. */
export interface Variant extends Checked<Experiment> {
  place: Place;
  params: Record<string, Scalar>;
  /** Every label of every axis of the experiment. */
  axes: Map<string, Set<string>>;
}
