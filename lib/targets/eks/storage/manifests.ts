import type { V1PersistentVolumeSpec } from '@kubernetes/client-node';
import { claimName, runLabels } from '../../../jobs/names.ts';
import type { KubeObject } from '../../../jobs/objects.ts';
import { datasetLocation, type Mount, type VolumeStorage } from './volumes.ts';

/** Each driver's name in Kubernetes, and the EKS add-on that brings it. */
export const CSI = {
  fsx: { driver: 'fsx.csi.aws.com', addon: 'aws-fsx-csi-driver' },
  efs: { driver: 'efs.csi.aws.com', addon: 'aws-efs-csi-driver' },
  s3: { driver: 's3.csi.aws.com', addon: 'aws-mountpoint-s3-csi-driver' },
} as const;

export interface VolumeContext {
  runId: string;
  namespace: string;
  region: string;
  storage: VolumeStorage;
  /** Absent for type s3. */
  mount?: Mount;
}

/** Kubernetes requires a size, and all three drivers ignore it. */
const CAPACITY = { storage: '1200Gi' };

function driverSpec({ runId, region, storage, mount }: VolumeContext): V1PersistentVolumeSpec {
  const { driver } = CSI[storage.type];
  if (storage.type === 's3') {
    const { bucket, prefix } = datasetLocation(storage.dataset);
    return {
      accessModes: ['ReadOnlyMany'],
      mountOptions: ['allow-other', `region=${region}`, ...(prefix ? [`prefix=${prefix}`] : [])],
      csi: {
        driver,
        volumeHandle: claimName(runId, storage.name),
        // The pod's own identity, so that a mount reaches no further than the run's session policy.
        volumeAttributes: { bucketName: bucket, authenticationSource: 'pod' },
      },
    };
  }
  if (!mount) throw new Error(`storage ${storage.name} has no file system yet`);
  // These two drivers refuse ReadOnlyMany, so a file system that is not ours is protected by its mount option.
  const common = { accessModes: ['ReadWriteMany'], mountOptions: storage.existing ? ['ro'] : [] };
  if (!mount.lustre) return { ...common, csi: { driver, volumeHandle: mount.id } };

  // FSx keeps each object's whole key as its path. Mounting the dataset's folder gives the same paths as EFS and S3.
  const folder = storage.dataset ? datasetLocation(storage.dataset).prefix : '';
  const mountname = `${mount.lustre.mountName}/${folder}`.slice(0, -1);
  return {
    ...common,
    mountOptions: [...common.mountOptions, 'flock'],
    csi: { driver, volumeHandle: mount.id, volumeAttributes: { dnsname: mount.lustre.dnsName, mountname } },
  };
}

/** A volume and its claim, bound to each other. `Retain`, so that nothing in the cluster ever deletes a file system. */
export function volumeObjects(context: VolumeContext): [volume: KubeObject, claim: KubeObject] {
  const { runId, namespace, storage } = context;
  const name = claimName(runId, storage.name);
  const labels = runLabels(runId);
  const spec = driverSpec(context);
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name, labels },
      spec: {
        ...spec,
        capacity: CAPACITY,
        storageClassName: '',
        persistentVolumeReclaimPolicy: 'Retain',
        claimRef: { namespace, name },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace, labels },
      spec: {
        accessModes: spec.accessModes,
        storageClassName: '',
        volumeName: name,
        resources: { requests: CAPACITY },
      },
    },
  ];
}
