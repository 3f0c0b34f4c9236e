# orreryd token admin admin --tokens-file deploy/kubernetes/tokens
# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: orrery

resources:
  - namespace.yaml
  - service.yaml
  - statefulset.yaml

labels:
  - pairs: {app.kubernetes.io/name: orrery}
    includeSelectors: true

# Its name has a hash of the file, so applying a change restarts the server.
secretGenerator:
  - name: orrery-tokens
    files: [tokens]

images:
  - name: orrery
    newName: orrery # Where you pushed it.
    newTag: 0.2.0
