# An etcd for Orrery alone. Never give it the one that Kubernetes itself uses.
apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Its members must find each other to become ready.
  selector: {app.kubernetes.io/name: etcd}
  ports:
    - {name: clients, port: 2379}
    - {name: peers, port: 2380}
---
# It asks for no certificate, so only the nodes may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: etcd
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: etcd}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: etcd}}
        - podSelector: {matchLabels: {app.kubernetes.io/name: orrery}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  serviceName: etcd
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app.kubernetes.io/name: etcd}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: etcd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: etcd}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 2379
        runAsGroup: 2379
        fsGroup: 2379
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: etcd
          image: rancher/mirrored-coreos-etcd:v3.5.12
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://$(POD).etcd:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --initial-advertise-peer-urls=http://$(POD).etcd:2380
            - --initial-cluster=etcd-0=http://etcd-0.etcd:2380,etcd-1=http://etcd-1.etcd:2380,etcd-2=http://etcd-2.etcd:2380
          readinessProbe: {httpGet: {path: /health, port: 2379}, periodSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
