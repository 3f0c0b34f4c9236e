apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orrery
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: orrery}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: etcd}}
