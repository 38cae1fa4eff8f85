# Not tested on a cluster. Set `image` to where you pushed the Containerfile's image.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpfflame
  labels:
    app.kubernetes.io/name: bpfflame
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bpfflame
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bpfflame
    spec:
      # The node's processes, and through process 1 its cgroups and container names.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: bpfflame
          imagePullPolicy: IfNotPresent
          args: [agent, --dir, /var/lib/bpfflame, --label, "host=$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is only for loading, and only where kernel.perf_event_paranoid is
              # above 2, as it is on Debian and Ubuntu. The agent then drops it.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, CHECKPOINT_RESTORE,
                    SYS_ADMIN]
            # The default profile forbids reading other containers' processes.
            appArmorProfile:
              type: Unconfined
          resources:
            requests:
              cpu: 10m
              memory: 128Mi
            limits:
              memory: 512Mi
          volumeMounts:
            - name: store
              mountPath: /var/lib/bpfflame
      volumes:
        - name: store
          hostPath:
            path: /var/lib/bpfflame
            type: DirectoryOrCreate
