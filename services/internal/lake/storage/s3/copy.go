package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	largestSingleCopy = 5 << 30
	copyPartSize      = 1 << 30
)

// Copy implements storage.Store. No content passes through Serac.
func (s *Store) Copy(ctx context.Context, from, to string) error {
	source, err := parse(from)
	if err != nil {
		return err
	}
	target, err := parse(to)
	if err != nil {
		return err
	}
	original, err := s.head(ctx, source)
	if err != nil {
		return err
	}
	// Some stores ignore the If-None-Match that closes the race on the others.
	if _, err := s.head(ctx, target); err == nil {
		return fmt.Errorf("copy %s to %s: %w", from, to, fs.ErrExist)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if size := aws.ToInt64(original.ContentLength); size > largestSingleCopy {
		err = s.copyInParts(ctx, source, target, size)
	} else {
		_, err = s.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &target.bucket, Key: &target.key, CopySource: source.asCopySource(), IfNoneMatch: new("*")})
	}
	switch {
	case statusOf(err) == http.StatusPreconditionFailed:
		return fmt.Errorf("copy %s to %s: %w", from, to, fs.ErrExist)
	case codeOf(err) == "NoSuchKey":
		return fmt.Errorf("copy %s: %w", from, fs.ErrNotExist)
	default:
		return explain("copy", source, err)
	}
}

// asCopySource escapes both "+" and space, so that it reads the same as a path and as a query: stores differ.
func (o object) asCopySource() *string {
	return new(o.bucket + "/" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(o.key)))
}

func (s *Store) copyInParts(ctx context.Context, source, target object, size int64) error {
	started, err := s.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &target.bucket, Key: &target.key})
	if err != nil {
		return err
	}
	parts := make([]types.CompletedPart, (size+copyPartSize-1)/copyPartSize)
	copying, copyingCtx := errgroup.WithContext(ctx)
	copying.SetLimit(partsInFlight)
	for i := range parts {
		copying.Go(func() error {
			start, number := int64(i)*copyPartSize, new(int32(i+1))
			copied, err := s.client.UploadPartCopy(copyingCtx, &s3.UploadPartCopyInput{
				Bucket: &target.bucket, Key: &target.key, UploadId: started.UploadId, PartNumber: number,
				CopySource: source.asCopySource(), CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+copyPartSize, size)-1)),
			})
			if err != nil {
				return err
			}
			if copied.CopyPartResult == nil {
				return fmt.Errorf("the store did not confirm part %d", *number)
			}
			parts[i] = types.CompletedPart{PartNumber: number, ETag: copied.CopyPartResult.ETag}
			return nil
		})
	}
	if err = copying.Wait(); err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &target.bucket, Key: &target.key, UploadId: started.UploadId,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: new("*"),
		})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
		defer cancel()
		// At worst the parts wait for the bucket's lifecycle rule; the first error is the one to report.
		_, _ = s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &target.bucket, Key: &target.key, UploadId: started.UploadId})
	}
	return err
}
