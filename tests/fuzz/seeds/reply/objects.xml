<?xml version="1.0" encoding="UTF-8"?>
<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><KeyCount>2</KeyCount><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken>
<Contents><Key>t/b+%3D</Key><LastModified>2027-01-02T09:00:00.000Z</LastModified><ETag>&quot;1&quot;</ETag><Size>1</Size></Contents>
<Contents><Key><![CDATA[t/c/]]></Key><Size>0</Size></Contents></ListBucketResult>
