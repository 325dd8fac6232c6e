# The role that runs Python. For one event it waits up to 2 minutes for a sandbox, runs code for up to 4, and moves
# the code's files.
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: code-interpreter}
spec:
  template:
    metadata:
      # make apply derives the largest scale from SANDCHAIN_MAX_SANDBOXES and containerConcurrency.
      annotations: {autoscaling.knative.dev/target: "2", autoscaling.knative.dev/max-scale: "5"}
    spec: {serviceAccountName: code-interpreter, containerConcurrency: 4, timeoutSeconds: 600}
