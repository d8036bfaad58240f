"""Spark settings that the scenarios and the audit's tests share."""

S3A = "spark.hadoop.fs.s3a."
NAME = S3A + "committer.name"
MAGIC = S3A + "committer.magic.enabled"
ABORT = S3A + "committer.abort.pending.uploads"
TMP_PATH = S3A + "committer.staging.tmp.path"
CONFLICT = S3A + "committer.staging.conflict-mode"
TRACKING = "committer.magic.track.commits.in.memory.enabled"
FACTORY = "spark.hadoop.mapreduce.outputcommitter.factory.scheme.s3a"
ALGORITHM = "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version"
PROTOCOL = "spark.sql.sources.commitProtocolClass"
PARQUET = "spark.sql.parquet.output.committer.class"
OVERWRITE = "spark.sql.sources.partitionOverwriteMode"

CLASSIC_PROTOCOL = "org.apache.spark.sql.execution.datasources.SQLHadoopMapReduceCommitProtocol"
PATH_PROTOCOL = "org.apache.spark.internal.io.cloud.PathOutputCommitProtocol"
S3A_FACTORY = "org.apache.hadoop.fs.s3a.commit.S3ACommitterFactory"

# Safe for concurrent appends.
FIXED = {
    PROTOCOL: PATH_PROTOCOL,
    FACTORY: S3A_FACTORY,
    NAME: "magic",
    MAGIC: "true",
    ABORT: "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
# Lands its rows on Spark 3.4. On Spark 4.2 in a cluster it succeeds and lands none.
PARTITIONED = {FACTORY: S3A_FACTORY, NAME: "partitioned"}
