# The gate, for argo-rollouts.yaml or flagger.yaml. It needs an image that holds
# the hotline binary. The shop serves /debug/pprof/ and /metrics on port 6060.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-gate
spec:
  replicas: 1 # a process can give only one CPU profile at a time
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: shop-gate}
  template:
    metadata:
      labels: {app: shop-gate}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: gate
          image: registry.example.com/hotline:latest
          command: [hotline]
          args:
            - gate
            - -listen=0.0.0.0:9120
            - -base=http://shop-stable-debug:6060
            - -canary=http://shop-canary-debug:6060
          ports:
            - containerPort: 9120
          readinessProbe:
            httpGet: {path: /healthz, port: 9120}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            runAsUser: 65534
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
---
apiVersion: v1
kind: Service
metadata:
  name: shop-gate
spec:
  selector: {app: shop-gate}
  ports:
    - port: 9120
