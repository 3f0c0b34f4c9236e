apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orrery
spec:
  serviceName: orrery
  replicas: 1 # A second pod would be another server; for more, see ../kubernetes-cluster.
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9411"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set variables that begin with ORRERY_.
      terminationGracePeriodSeconds: 60 # For the drain and the last checkpoints.
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: orreryd
          image: orrery
          env:
            # A volume's root may have lost+found.
            - {name: ORRERY_DATA_DIR, value: /var/lib/orrery/data}
            - {name: ORRERY_TOKENS_FILE, value: /etc/orrery/tokens}
            - {name: ORRERY_HTTP_LISTEN, value: "0.0.0.0:7412"}
            - {name: ORRERY_METRICS_LISTEN, value: "0.0.0.0:9411"}
            - {name: ORRERY_LOG_FORMAT, value: json}
            - name: ORRERY_THREADS
              valueFrom: {resourceFieldRef: {resource: limits.cpu}}
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: http, containerPort: 7412}
            - {name: metrics, containerPort: 9411}
          # Health is NOT_SERVING while the worlds are recovered. This allows that half an hour.
          startupProbe: {grpc: {port: 7411}, periodSeconds: 2, failureThreshold: 900}
          readinessProbe: {grpc: {port: 7411}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 7411}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          resources: # The server allows itself half of the memory.
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: worlds, mountPath: /var/lib/orrery}
            - {name: tokens, mountPath: /etc/orrery, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: orrery-tokens, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: worlds
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
