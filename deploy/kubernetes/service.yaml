apiVersion: v1
kind: Service
metadata:
  name: orrery
spec:
  ports:
    - {name: grpc, port: 7411, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 7412, targetPort: http}
