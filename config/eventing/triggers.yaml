# Requests that are posted straight to the Broker go to the gateway, to be checked and logged.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: inbound-chat}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.chat.requested}}
  subscriber: {ref: {apiVersion: v1, kind: Service, name: gateway-internal}, uri: /inbound}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: inbound-code}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.code.requested}}
  subscriber: {ref: {apiVersion: v1, kind: Service, name: gateway-internal}, uri: /inbound}
---
# A logged event that needs a role names it in the attribute "next". A test checks these against function.Routes.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: chat-requested}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.chat.requested, next: planner}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: planner}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: plan-retried}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.plan.retried, next: planner}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: planner}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: answer-rejected}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.answer.rejected, next: planner}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: planner}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: task-started}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.task.started, next: specialist}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: specialist}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: task-continued}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.task.continued, next: specialist}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: specialist}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: code-completed}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.code.completed, next: specialist}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: specialist}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: code-requested}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.code.requested, next: code-interpreter}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: code-interpreter}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: read-requested}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.read.requested, next: code-interpreter}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: code-interpreter}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: workspace-requested}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.workspace.requested, next: code-interpreter}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: code-interpreter}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: task-finished}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.task.finished, next: aggregator}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: aggregator}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: findings-gathered}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.findings.gathered, next: synthesizer}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: synthesizer}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: answer-drafted}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.answer.drafted, next: critic}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: critic}}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: verdict-retried}
spec:
  broker: default
  filter: {attributes: {type: dev.sandchain.verdict.retried, next: critic}}
  subscriber: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: critic}}
