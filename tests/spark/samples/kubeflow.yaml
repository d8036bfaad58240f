apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: events
spec:
  type: Scala
  mode: cluster
  sparkVersion: "4.2.1"
  mainApplicationFile: local:///opt/app/events.jar
  deps:
    packages:
      - org.apache.spark:spark-hadoop-cloud_2.13:4.2.1
  sparkConf:
    spark.executor.memory: 6g
    spark.hadoop.fs.s3a.committer.name: magic
  hadoopConf:
    fs.s3a.committer.name: partitioned
    spark.hadoop.fs.s3a.committer.abort.pending.uploads: "false"
  driver:
    memory: 2g
  executor:
    memory: 7000m
