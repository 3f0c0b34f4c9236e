# What makes the one server of ../kubernetes three nodes.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orrery
  namespace: orrery
spec:
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 15 # For its standbys to load, before the next pod is replaced.
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: orrery}}
      containers:
        - name: orreryd
          envFrom:
            - secretRef: {name: orrery-blobs}
          env:
            - {name: ORRERY_DATA_DIR, $patch: delete}
            - {name: ORRERY_ETCD, value: "etcd-0.etcd:2379,etcd-1.etcd:2379,etcd-2.etcd:2379"}
            - name: ORRERY_NODE
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: ORRERY_ADVERTISE, value: "$(POD_IP):7411"}
          # That service is NOT_SERVING while the node is cut off from etcd.
          readinessProbe: {grpc: {port: 7411, service: orrery.v1.Orrery}, periodSeconds: 2}
          # So that the Service has stopped sending it new connections.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          volumeMounts:
            - {mountPath: /var/lib/orrery, $patch: delete}
  volumeClaimTemplates: []
