apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: events
spec:
  mainClass: com.example.Events
  jars: local:///opt/app/events.jar
  runtimeVersions:
    sparkVersion: "4.1.2"
  sparkConf:
    spark.executor.memoryOverhead: 2g
    spark.sql.sources.commitProtocolClass: org.apache.spark.internal.io.cloud.PathOutputCommitProtocol
    spark.hadoop.fs.s3a.committer.name: magic
    spark.hadoop.fs.s3a.committer.abort.pending.uploads: false
