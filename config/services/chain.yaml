# The five roles that answer a question. Handling one event is at most one model call, of up to 4 minutes. That is
# mostly waiting, so a pod handles many at once. The maximum scale limits their connections to PostgreSQL, which are
# five for each pod.
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: planner}
spec:
  template:
    metadata:
      annotations: {autoscaling.knative.dev/target: "50", autoscaling.knative.dev/max-scale: "5"}
    spec: {serviceAccountName: role, containerConcurrency: 100, timeoutSeconds: 300}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: specialist}
spec:
  template:
    metadata:
      annotations: {autoscaling.knative.dev/target: "50", autoscaling.knative.dev/max-scale: "10"}
    spec: {serviceAccountName: role, containerConcurrency: 100, timeoutSeconds: 300}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: aggregator}
spec:
  template:
    metadata:
      annotations: {autoscaling.knative.dev/target: "50", autoscaling.knative.dev/max-scale: "2"}
    spec: {serviceAccountName: role, containerConcurrency: 100, timeoutSeconds: 60}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: synthesizer}
spec:
  template:
    metadata:
      annotations: {autoscaling.knative.dev/target: "50", autoscaling.knative.dev/max-scale: "5"}
    spec: {serviceAccountName: role, containerConcurrency: 100, timeoutSeconds: 300}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: critic}
spec:
  template:
    metadata:
      annotations: {autoscaling.knative.dev/target: "50", autoscaling.knative.dev/max-scale: "5"}
    spec: {serviceAccountName: role, containerConcurrency: 100, timeoutSeconds: 300}
