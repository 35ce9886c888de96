# Runs hotline tune on every node. Build an image that holds the static binary as
# /hotline (CGO_ENABLED=0 go build ./cmd/hotline), and name it below.
#
# A pod opts in with gomax.Start(gomax.Daemon("")), and mounts the directory, not
# the socket, which is new after each restart:
#
#   volumeMounts: [{name: hotline, mountPath: /run/hotline, readOnly: true}]
#   volumes: [{name: hotline, hostPath: {path: /run/hotline, type: DirectoryOrCreate}}]
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotline-tune
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: hotline-tune
  template:
    metadata:
      labels:
        app: hotline-tune
    spec:
      hostPID: true # to see its clients in /proc
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: tune
          image: registry.example.com/hotline
          # Only pods that mount the directory can reach the socket.
          command: [/hotline, tune, -allow, all, -metrics, ":9477", -json]
          ports:
            - name: metrics
              containerPort: 9477
          resources:
            requests: # no CPU limit: a throttled daemon answers late
              cpu: 100m
              memory: 128Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE] # for eBPF, and other containers' quotas
          volumeMounts:
            - name: hotline
              mountPath: /run/hotline
      volumes:
        - name: hotline
          hostPath:
            path: /run/hotline
            type: DirectoryOrCreate
