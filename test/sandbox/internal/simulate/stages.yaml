# The KWOK stages of every cluster. KWOK picks at random among the stages that match
# an object, so those for one kind exclude each other; and each stops matching once
# it has played, so nothing runs at rest.

- metadata: {name: sandbox-node-ready}
  spec:
    resourceRef: {apiGroup: v1, kind: Node}
    selector:
      matchExpressions:
        - jq: {key: '.status.conditions[]?.type', operator: NotIn, values: [Ready]}
    steps:
      - patch:
          subresource: status
          root: status
          template: |
            {{ $room := `{cpu: "1000", memory: 4Ti, ephemeral-storage: 100Ti, pods: "5000"}` }}
            capacity: {{ $room }}
            allocatable: {{ $room }}
            conditions:
              - {type: Ready, status: "True", reason: Simulated, lastTransitionTime: "{{ Now }}"}

# The three stages that start a pod differ only in the event that they leave.
# PodPatch (pod.go) works out the status from the image names.
- metadata: {name: sandbox-pod-start}
  spec:
    resourceRef: &pod {apiGroup: v1, kind: Pod}
    selector:
      matchExpressions:
        - &alive
          jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
        - &unfinished
          jq: {key: .status.phase, operator: NotIn, values: [Succeeded, Failed]}
        # True of a new pod, and of one whose image has been changed in place.
        - &status-is-behind
          jq:
            key: '[.spec | .initContainers[]?, .containers[] | .image] != [.status | .initContainerStatuses[]?, .containerStatuses[]? | .image]'
            operator: In
            values: ["true"]
        - jq:
            key: &first-failure '[.spec | .initContainers[]?, .containers[] | .image | scan("fail-pull|fail-crash")][0]'
            operator: DoesNotExist
    steps:
      - &report-status
        patch: {subresource: status, type: merge, template: '{{ PodPatch . }}'}

- metadata: {name: sandbox-pod-fail-pull}
  spec:
    resourceRef: *pod
    selector:
      matchExpressions:
        - *alive
        - *unfinished
        - *status-is-behind
        - jq: {key: *first-failure, operator: In, values: [fail-pull]}
    steps:
      - event: {type: Warning, reason: Failed, message: 'Failed to pull image: its name contains fail-pull'}
      - *report-status

- metadata: {name: sandbox-pod-fail-crash}
  spec:
    resourceRef: *pod
    selector:
      matchExpressions:
        - *alive
        - *unfinished
        - *status-is-behind
        - jq: {key: *first-failure, operator: In, values: [fail-crash]}
    steps:
      - event: {type: Warning, reason: BackOff, message: 'Container exited with code 1: its image name contains fail-crash'}
      - *report-status

# Finalizers are left alone, as a kubelet leaves them.
- metadata: {name: sandbox-pod-remove}
  spec:
    resourceRef: *pod
    selector:
      matchExpressions:
        - jq: {key: '.metadata.deletionGracePeriodSeconds > 0', operator: In, values: ["true"]}
    steps:
      - delete: true

# The controller manager annotates a claim when it wants a volume for it, whatever
# the class's provisioner, and binds the two once the volume exists.
- metadata: {name: sandbox-claim-provision}
  spec:
    resourceRef: &claim {apiGroup: v1, kind: PersistentVolumeClaim}
    selector:
      matchExpressions:
        - *alive
        - &dynamic
          jq: {key: '.metadata.annotations["volume.kubernetes.io/storage-provisioner"]', operator: Exists}
        - jq: {key: .spec.volumeName, operator: DoesNotExist}
    steps:
      - apply:
          template: |
            {{ $provisioner := index .metadata.annotations "volume.kubernetes.io/storage-provisioner" }}
            apiVersion: v1
            kind: PersistentVolume
            metadata:
              name: pvc-{{ .metadata.uid }}
              annotations: {pv.kubernetes.io/provisioned-by: "{{ $provisioner }}"}
            spec:
              claimRef: {{ pick .metadata "namespace" "name" "uid" | toJson }}
              storageClassName: "{{ .spec.storageClassName }}"
              accessModes: {{ toJson .spec.accessModes }}
              volumeMode: {{ .spec.volumeMode }}
              capacity: {storage: "{{ .spec.resources.requests.storage }}"}
              persistentVolumeReclaimPolicy: Delete
              csi: {driver: sandbox.keelson.invalid, volumeHandle: "{{ .metadata.uid }}"}

- metadata: {name: sandbox-claim-expand}
  spec:
    resourceRef: *claim
    selector:
      matchExpressions:
        - *dynamic
        - jq: {key: .status.phase, operator: In, values: [Bound]}
        - jq: {key: '.spec.resources.requests.storage != .status.capacity.storage', operator: In, values: ["true"]}
    steps:
      - patch:
          subresource: status
          root: status
          template: 'capacity: {storage: "{{ .spec.resources.requests.storage }}"}'

- metadata: {name: sandbox-volume-reclaim}
  spec:
    resourceRef: {apiGroup: v1, kind: PersistentVolume}
    selector:
      matchExpressions:
        - *alive
        - jq: {key: .status.phase, operator: In, values: [Released]}
        - jq: {key: .spec.persistentVolumeReclaimPolicy, operator: In, values: [Delete]}
    steps:
      - delete: true

- metadata: {name: sandbox-service-address}
  spec:
    resourceRef: {apiGroup: v1, kind: Service}
    selector:
      matchExpressions:
        - jq: {key: .spec.type, operator: In, values: [LoadBalancer]}
        - &no-address
          jq: {key: '.status.loadBalancer.ingress[0]', operator: DoesNotExist}
    steps:
      - &give-address
        patch:
          subresource: status
          root: status
          template: 'loadBalancer: {ingress: [{ip: {{ LoadBalancerIP }}}]}'

- metadata: {name: sandbox-ingress-address}
  spec:
    resourceRef: {apiGroup: networking.k8s.io/v1, kind: Ingress}
    selector:
      matchExpressions: [*no-address]
    steps: [*give-address]
