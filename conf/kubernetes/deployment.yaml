# One Landfall for all jobs. It stores nothing, and rebuilds its verdicts from the bucket.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: landfall
spec:
  # A second replica is harmless, and doubles the S3 requests.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: landfall}
  template:
    metadata:
      labels: {app.kubernetes.io/name: landfall}
    spec:
      serviceAccountName: landfall
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: landfall
          image: landfall:0.1.0 # build the Containerfile, and name your registry here
          args: [serve, --config, /etc/landfall/landfall.conf]
          envFrom:
            # AWS_* variables, where the pod has no role.
            - secretRef: {name: landfall-aws, optional: true}
          ports:
            - {name: landfall, containerPort: 10340}
          # Neither probe depends on S3.
          livenessProbe:
            httpGet: {path: /-/healthy, port: landfall}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: landfall}
            timeoutSeconds: 5
          # docs/deployment.md has the measurements.
          resources:
            requests: {cpu: 25m, memory: 96Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/landfall, readOnly: true}
      volumes:
        - name: config
          configMap: {name: landfall}
