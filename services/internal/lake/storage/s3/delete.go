package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

const (
	deletesInFlight = 4
	deleteAttempts  = 5
	firstBackoff    = 100 * time.Millisecond
)

// doomed is an object to delete, and where its outcome goes.
type doomed struct {
	object
	outcome *error
}

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, locations []string) []error {
	outcomes := make([]error, len(locations))
	var batches [][]doomed
	byBucket := map[string][]doomed{}
	for i, location := range locations {
		target, err := parse(location)
		if err == nil {
			err = storage.MayDelete(ctx, location)
		}
		switch {
		case err != nil:
			outcomes[i] = err
		case fitsXML(target.key):
			byBucket[target.bucket] = append(byBucket[target.bucket], doomed{target, &outcomes[i]})
		default:
			batches = append(batches, []doomed{{target, &outcomes[i]}})
		}
	}
	for _, targets := range byBucket {
		batches = slices.AppendSeq(batches, slices.Chunk(targets, keysPerRequest))
	}
	var deleting errgroup.Group
	deleting.SetLimit(deletesInFlight)
	for _, batch := range batches {
		deleting.Go(func() error {
			s.deleteBatch(ctx, batch)
			return nil
		})
	}
	_ = deleting.Wait() // The errors are in outcomes.
	return storage.Failures(outcomes)
}

// fitsXML reports whether a key is sure to arrive unchanged in a request's body. The SDK would replace what XML
// forbids, and some parsers trim spaces: either would name another object.
func fitsXML(key string) bool {
	return utf8.ValidString(key) && key == strings.TrimSpace(key) &&
		!strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == 0xFFFE || r == 0xFFFF })
}

// deleteBatch retries by itself: the SDK would resend keys that are gone, and would not look at the clock first.
func (s *Store) deleteBatch(ctx context.Context, left []doomed) {
	for attempt := 1; ; attempt++ {
		if storage.MayDelete(ctx, left[0].location) != nil {
			for _, target := range left {
				*target.outcome = storage.MayDelete(ctx, target.location)
			}
			return
		}
		refusals, err := s.requestDelete(ctx, left)
		left = slices.DeleteFunc(left, func(target doomed) bool {
			cause := cmp.Or(refusals[target.key], err)
			if codeOf(cause) == "NoSuchKey" {
				cause = nil
			}
			*target.outcome = explain("delete", target.object, cause)
			return cause == nil || !mayPass(cause)
		})
		if len(left) == 0 || attempt == deleteAttempts {
			return
		}
		pause := firstBackoff << (attempt - 1)
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// requestDelete returns the errors of single keys, and one that holds for all the others.
func (s *Store) requestDelete(ctx context.Context, targets []doomed) (map[string]error, error) {
	once := func(options *s3.Options) { options.Retryer = aws.NopRetryer{} }
	if first := targets[0]; !fitsXML(first.key) {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &first.bucket, Key: &first.key}, once)
		return nil, err
	}
	request := &types.Delete{Quiet: new(true)}
	for _, target := range targets {
		request.Objects = append(request.Objects, types.ObjectIdentifier{Key: &target.key})
	}
	response, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &targets[0].bucket, Delete: request}, once, s3.WithAPIOptions(useContentMD5))
	if err != nil {
		return nil, err
	}
	refusals := map[string]error{}
	for _, refusal := range response.Errors {
		key := aws.ToString(refusal.Key)
		refusals[key] = &smithy.GenericAPIError{Code: aws.ToString(refusal.Code), Message: aws.ToString(refusal.Message)}
		if !slices.ContainsFunc(targets, func(target doomed) bool { return target.key == key }) {
			// It could be about any of them.
			err = fmt.Errorf("the store refused the key %q, which was not in the request: %s", key, refusals[key].Error())
		}
	}
	return refusals, err
}

// useContentMD5 replaces the SDK's CRC32, which many compatible stores reject or do not take for the checksum that
// DeleteObjects requires.
func useContentMD5(stack *middleware.Stack) error {
	_, err := stack.Finalize.Remove("AWSChecksum:ComputeInputPayloadChecksum")
	return errors.Join(err, smithyhttp.AddContentChecksumMiddleware(stack))
}
