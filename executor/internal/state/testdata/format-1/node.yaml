apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    taintctl/patch: '{"format":1,"description":"OS patching","owner":"platform","reviewBy":"2027-06-01","stateNamespace":"kube-system","runs":[{"id":"20270306-220000-k3xq","started":"2027-03-06T22:00:00Z","wave":3,"changes":[{"field":"taint","key":"maintenance","effect":"NoSchedule","after":"patch"},{"field":"label","key":"patching","after":"true"},{"field":"cordon","after":"true"},{"field":"annotation","key":"cluster-autoscaler.kubernetes.io/scale-down-disabled","before":"false","after":"true"}]}]}'
  labels:
    patching: "true"
    pool: web
  name: n2
spec:
  taints:
  - effect: NoSchedule
    key: theirs
  - effect: NoSchedule
    key: maintenance
    value: patch
  unschedulable: true
