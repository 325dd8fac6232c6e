# Knative's Kafka broker, which is durable. Install it first, and name your Kafka servers below.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Broker}
    patch: |-
      - op: replace
        path: /metadata/annotations
        value: {eventing.knative.dev/broker.class: Kafka}
  - target: {kind: ConfigMap, name: broker-channel}
    patch: |-
      - op: replace
        path: /data
        value:
          bootstrap.servers: my-cluster-kafka-bootstrap.kafka:9092
          default.topic.partitions: "10"
          default.topic.replication.factor: "3"
  - target: {kind: ConfigMap, name: sandchain}
    patch: |-
      - op: replace
        path: /data/K_SINK
        value: http://kafka-broker-ingress.knative-eventing.svc.cluster.local/agentic-chain/default
