# Runs hotline watch on every node. Build an image that holds the static binary as
# /hotline (CGO_ENABLED=0 go build ./cmd/hotline), and name it below.
#
# To read a node's incidents:
#
#   kubectl -n kube-system exec POD -- /hotline report /recordings
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotline-watch
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: hotline-watch
  template:
    metadata:
      labels:
        app: hotline-watch
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9478"
    spec:
      hostPID: true # to see the node's processes
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: watch
          image: registry.example.com/hotline
          # Whoever reaches the port learns the names of programs, functions and fields.
          # A NetworkPolicy can keep it to the scrapers.
          command: [/hotline, watch, -all, -dir, /recordings, -listen, "0.0.0.0:9478"]
          ports:
            - name: metrics
              containerPort: 9478
          resources:
            requests: # no CPU limit: a throttled watch loses samples
              cpu: 50m
              memory: 256Mi
            limits: # a close look holds one program's debug information
              memory: 1Gi
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            appArmorProfile: # the default profile hides the node's own processes
              type: Unconfined
            capabilities:
              drop: [ALL]
              # To sample, to read other users' processes and executables, and for the rings.
              add: [PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
          volumeMounts:
            - name: recordings
              mountPath: /recordings
      volumes:
        - name: recordings
          hostPath:
            path: /var/lib/hotline
            type: DirectoryOrCreate
