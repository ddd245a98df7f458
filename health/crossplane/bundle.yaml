description: Crossplane managed resources, composites, claims, packages, XRDs and operations

# Composites and claims report the same conditions as managed resources.
groupsUse: _.upbound.io/_

# Deleting a managed resource deletes the cloud object. Providers may use any
# group under crossplane.io, so the whole domain is protected. That includes
# what takes managed resources along: an XRD its composites, a Provider or a
# ManagedResourceDefinition its CRDs, a Configuration its XRDs.
protect:
  - {group: "*.upbound.io", kind: "*"}
  - {group: "*.crossplane.io", kind: "*"}

timeouts:
  # A database takes half an hour. The grace leaves time to retry an error
  # that passes by itself, such as a new role that is not visible yet.
  - {group: "*.upbound.io", kind: "*", timeout: 30m, grace: 60s}
  - {group: "*.crossplane.io", kind: "*", timeout: 30m, grace: 60s}
  # These wait for no cloud. A crashing provider looks like a starting one, so
  # only the timeout ends its gate.
  - {group: pkg.crossplane.io, kind: "*", timeout: 10m, grace: 60s}
  - {group: apiextensions.crossplane.io, kind: "*", timeout: 5m, grace: 60s}

# There is one of these per managed resource, and nobody declares them.
exclusions:
  - apiGroups: ["*"]
    kinds: [ProviderConfigUsage]
