apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: postgres, namespace: agentic-chain, labels: {kubernetes.io/service-name: postgres}}
addressType: IPv4
ports: [{name: postgres, port: 5432}]
endpoints: [{addresses: [10.88.0.1]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: model, namespace: agentic-chain}
spec:
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
    spec:
      containers: [{name: model, image: "dev.local/model:test"}]
---
apiVersion: v1
kind: Service
metadata: {name: model, namespace: agentic-chain}
spec:
  selector: {app: model}
  ports: [{port: 80, targetPort: 8080}]
