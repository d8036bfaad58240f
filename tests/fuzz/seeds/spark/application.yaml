apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: &m {name: a}
spec:
  <<: *m
  sparkVersion: "3.5.1"
  deps: {jars: ["local:///hadoop-aws-3.3.4.jar"], packages: ["a:b:1"]}
  hadoopConf: {fs.s3a.committer.name: magic}
  sparkConf:
    spark.speculation: true
---
kind: List
items: [{kind: ConfigMap, data: {spark-defaults.conf: "spark.master local"}}]
