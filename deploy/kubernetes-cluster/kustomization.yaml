# Set up ../kubernetes as it says, fill in blobs.env, and then:
# kubectl apply --kustomize deploy/kubernetes-cluster
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: orrery

resources:
  - ../kubernetes
  - etcd.yaml
  - disruptions.yaml

patches:
  - path: nodes.yaml

secretGenerator:
  - name: orrery-blobs
    envs: [blobs.env]
