# All of Sandchain's objects but its Secrets, which make apply creates. It needs make tools first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
