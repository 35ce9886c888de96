# Argo Rollouts 1.8 or later, with deployment.yaml. Affinity keeps the gate with
# one pod of each side. Istio ignores it: add the DestinationRules of flagger.yaml.
apiVersion: v1
kind: Service
metadata:
  name: shop-stable-debug
spec:
  selector: {app: shop, role: stable}
  sessionAffinity: ClientIP
  ports:
    - port: 6060
---
apiVersion: v1
kind: Service
metadata:
  name: shop-canary-debug
spec:
  selector: {app: shop, role: canary}
  sessionAffinity: ClientIP
  ports:
    - port: 6060
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: hotline-gate
spec:
  metrics:
    - name: hotline
      initialDelay: 1m # the gate's windows, and time to warm up
      interval: 30s
      count: 6
      successCondition: result.verdict == "pass"
      failureCondition: result.verdict == "fail"
      failureLimit: 0
      inconclusiveLimit: 4
      # Without this, reaching count within the limits is a success, even if the
      # last verdicts were inconclusive.
      consecutiveSuccessLimit: 2
      provider:
        web:
          url: http://shop-gate.default.svc:9120/verdict
          jsonPath: "{$}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: shop
spec:
  replicas: 5
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: registry.example.com/shop:1.0.0
          ports:
            - containerPort: 8080
            - containerPort: 6060
  strategy:
    canary:
      stableMetadata:
        labels: {role: stable}
      canaryMetadata:
        labels: {role: canary}
      steps:
        - setWeight: 20
        - analysis:
            templates:
              - templateName: hotline-gate
        - setWeight: 60
        - pause: {duration: 5m}
