# For the Prometheus Operator. Add the labels that your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: landfall
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: landfall}
  podMetricsEndpoints:
    - {port: landfall, interval: 30s}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: landfall-sidecar
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {landfall-sidecar: "true"}
  podMetricsEndpoints:
    - {port: landfall, interval: 15s}
