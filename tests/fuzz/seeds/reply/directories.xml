<ListBucketResult><IsTruncated>false</IsTruncated><CommonPrefixes><Prefix>t/a/</Prefix></CommonPrefixes></ListBucketResult>
