# What the end-to-end suite reads from the audit log, on the sandbox and on kind.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # taintctl runs as a service account of the default namespace. All that it asks is logged.
  - level: Request
    userGroups: ["system:serviceaccounts:default"]
  # Whoever deletes or evicts a pod is logged: that is how NoExecute shows.
  - level: Metadata
    verbs: [create, delete, deletecollection]
    resources: [{group: "", resources: [pods/eviction]}]
  - level: Metadata
    verbs: [delete, deletecollection]
    resources: [{group: "", resources: [pods]}]
  # The administrator's writes, and the read with which the suite marks its place in the log.
  - level: Metadata
    users: [kubernetes-admin]
    verbs: [create, update, patch, delete, deletecollection]
  - level: Metadata
    users: [kubernetes-admin]
    nonResourceURLs: [/livez/ping]
  - level: None
