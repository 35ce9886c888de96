# Flagger, with deployment.yaml and a Deployment whose pods have the label
# app: shop. The gate must stay with one pod of each side. Istio, which is
# Flagger's default mesh, ignores sessionAffinity, so the two DestinationRules
# do that for a gate with a sidecar. Leave them out if you have no Istio.
apiVersion: v1
kind: Service
metadata:
  name: shop-stable-debug
spec:
  selector: {app: shop-primary}
  sessionAffinity: ClientIP
  ports:
    - port: 6060
---
apiVersion: v1
kind: Service
metadata:
  name: shop-canary-debug
spec:
  selector: {app: shop}
  sessionAffinity: ClientIP
  ports:
    - port: 6060
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata:
  name: shop-stable-debug
spec:
  host: shop-stable-debug
  trafficPolicy:
    loadBalancer:
      consistentHash: {useSourceIp: true}
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata:
  name: shop-canary-debug
spec:
  host: shop-canary-debug
  trafficPolicy:
    loadBalancer:
      consistentHash: {useSourceIp: true}
---
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: shop
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service:
    port: 8080
  analysis:
    interval: 1m # longer than the gate's windows
    threshold: 3 # checks that were not a pass, before a rollback
    stepWeight: 25
    maxWeight: 50
    webhooks:
      - name: hotline
        type: rollout # not rollback, where 200 has the opposite meaning
        url: http://shop-gate.default.svc:9120/flagger
