apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: default
  annotations:
    eventing.knative.dev/broker.class: MTChannelBasedBroker
    # Without this, the in-memory channel holds a sender until the next role has finished.
    messaging.knative.dev/async-handler: "true"
spec:
  # The channel may lose events when it restarts. The gateway republishes those from its event log.
  config: {apiVersion: v1, kind: ConfigMap, name: broker-channel}
  # A Trigger's own delivery would replace all of this, so none has one.
  delivery:
    retry: 7 # about 2 minutes in all
    backoffPolicy: exponential
    backoffDelay: PT1S
    deadLetterSink:
      ref: {apiVersion: v1, kind: Service, name: gateway-internal}
      uri: /dead-letter
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: broker-channel
data:
  channel-template-spec: |
    apiVersion: messaging.knative.dev/v1
    kind: InMemoryChannel
