# Needed by deployment.yaml and by statefulset.yaml. Apply one of those two, not both.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: landfall
  # For IRSA. EKS Pod Identity needs no annotation.
  # annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/landfall"}
# Landfall never calls the Kubernetes API.
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: landfall
data:
  landfall.conf: |
    listen = ":10340";
    log_format = "json";
    jobs = (
      { name = "warehouse"; url = "s3://lake/warehouse/*/"; }
    );
