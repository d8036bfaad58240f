#include "landfall/s3/operations.h"

#include "landfall/net/fetch.h"

#define YEAR_2011 (1293840000 * SECOND)
/* Nodes of one cluster disagree a little, and a reply takes time. */
#define CLOCK_SPREAD (5 * MINUTE)

const struct s3_operation_info s3_operations[] = {
    [S3_LIST_OBJECTS] = {"ListObjectsV2", "GET", "s3:ListBucket", "ListBucketResult", "Contents"},
    [S3_LIST_UPLOADS] = {"ListMultipartUploads", "GET", "s3:ListBucketMultipartUploads",
                         "ListMultipartUploadsResult", "Upload"},
    [S3_LIST_PARTS] = {"ListParts", "GET", "s3:ListMultipartUploadParts", "ListPartsResult",
                       "Part"},
    [S3_GET_LIFECYCLE] = {"GetBucketLifecycleConfiguration", "GET", "s3:GetLifecycleConfiguration",
                          "LifecycleConfiguration", "Rule"},
    [S3_ABORT_UPLOAD] = {"AbortMultipartUpload", "DELETE", "s3:AbortMultipartUpload", "", ""},
};

static void put(struct buf *query, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(query, "%s%s=", query->length ? "&" : "", name);
    buf_put_url_encoded(query, value, "");
}

void s3_put_query(struct buf *query, const struct s3_request *request)
{
    const char *prefix = request->prefix && *request->prefix ? request->prefix : NULL;
    switch (request->operation) {
    case S3_LIST_OBJECTS:
        put(query, "continuation-token", request->marker);
        put(query, "delimiter", request->directories ? "/" : NULL);
        put(query, "encoding-type", "url");
        put(query, "list-type", "2");
        put(query, "prefix", prefix);
        put(query, "start-after", request->marker ? NULL : request->after);
        break;
    case S3_LIST_UPLOADS:
        /* Not as a rule: SeaweedFS echoes it and does not encode, and Ceph does the reverse. */
        put(query, "encoding-type", request->encoded ? "url" : NULL);
        put(query, "key-marker", request->marker);
        put(query, "prefix", prefix);
        put(query, "upload-id-marker", request->id_marker);
        put(query, "uploads", "");
        break;
    case S3_GET_LIFECYCLE:
        put(query, "lifecycle", "");
        break;
    default:
        put(query, "part-number-marker", request->marker);
        put(query, "uploadId", request->upload_id);
    }
}

millis s3_believe(millis date, millis now)
{
    return date >= YEAR_2011 && date <= now + CLOCK_SPREAD ? date : 0;
}
