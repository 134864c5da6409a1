// Package s3 stores table files on Amazon S3 and stores that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Config is all that a client is made from, so equal values can share one.
type Config struct {
	Endpoint, Region                           string
	Profile                                    string
	AccessKeyID, SecretAccessKey, SessionToken string
	VirtualAddressing                          bool
}

// ConfigFrom reads catalog properties under PyIceberg's names.
func ConfigFrom(properties map[string]string) Config {
	either := func(name string) string { return cmp.Or(properties["s3."+name], properties["client."+name]) }
	return Config{
		Endpoint:          properties["s3.endpoint"],
		Region:            either("region"),
		Profile:           either("profile-name"),
		AccessKeyID:       either("access-key-id"),
		SecretAccessKey:   either("secret-access-key"),
		SessionToken:      either("session-token"),
		VirtualAddressing: strings.EqualFold(properties["s3.force-virtual-addressing"], "true"),
	}
}

// Store implements storage.Store for "s3:", "s3a:" and "s3n:" locations in any bucket.
type Store struct {
	client *s3.Client
}

// New makes a client. What the configuration leaves out comes from the AWS SDK's usual sources.
func New(ctx context.Context, settings Config) (*Store, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(settings.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(settings.Profile),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
			transport.MaxIdleConnsPerHost = 64
			transport.ResponseHeaderTimeout = time.Minute
		})),
	}
	if settings.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(settings.AccessKeyID, settings.SecretAccessKey, settings.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fault.New(fault.Usage, "configure S3: %w", err)
	}
	return &Store{client: s3.NewFromConfig(loaded, func(options *s3.Options) {
		if settings.Endpoint != "" {
			options.BaseEndpoint = &settings.Endpoint
		}
		options.DisableLogOutputChecksumValidationSkipped = true
		if options.BaseEndpoint != nil {
			options.UsePathStyle = !settings.VirtualAddressing
		}
		// Many compatible stores reject the SDK's trailing checksums. Uploads carry Content-MD5 instead.
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	})}, nil
}

type object struct {
	location    string
	bucket, key string
}

func split(location string) object {
	_, path, _ := strings.Cut(location, "://")
	bucket, key, _ := strings.Cut(path, "/")
	return object{location: location, bucket: bucket, key: key}
}

func parse(location string) (object, error) {
	parsed := split(location)
	if parsed.bucket == "" || parsed.key == "" {
		return object{}, fmt.Errorf("%q is not of the form s3://bucket/key", location)
	}
	return parsed, nil
}

// ReadAll implements storage.Store.
func (s *Store) ReadAll(ctx context.Context, location string) ([]byte, error) {
	source, err := parse(location)
	if err != nil {
		return nil, err
	}
	response, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &source.bucket, Key: &source.key})
	if err != nil {
		return nil, explain("read", source, err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fault.New(fault.Transient, "read %s: %w", location, err)
	}
	return content, nil
}

// Stat implements storage.Store.
func (s *Store) Stat(ctx context.Context, location string) (storage.Info, error) {
	source, err := parse(location)
	if err != nil {
		return storage.Info{}, err
	}
	head, err := s.head(ctx, source)
	if err != nil {
		return storage.Info{}, err
	}
	return storage.NewInfo(aws.ToInt64(head.ContentLength), aws.ToTime(head.LastModified)), nil
}

func (s *Store) head(ctx context.Context, source object) (*s3.HeadObjectOutput, error) {
	head, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &source.bucket, Key: &source.key})
	return head, explain("read", source, err)
}

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, location string) (storage.Reader, error) {
	source, err := parse(location)
	if err != nil {
		return nil, err
	}
	return &reader{ctx: ctx, client: s.client, source: source}, nil
}

type reader struct {
	ctx    context.Context
	client *s3.Client
	source object
}

func (r *reader) ReadAt(into []byte, offset int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	response, err := r.client.GetObject(r.ctx, &s3.GetObjectInput{
		Bucket: &r.source.bucket, Key: &r.source.key,
		Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1)),
	})
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return 0, io.EOF
	}
	if err != nil {
		return 0, explain("read", r.source, err)
	}
	defer response.Body.Close()
	read, err := io.ReadFull(response.Body, into)
	switch {
	case err == nil:
		return read, nil
	case int64(read) == aws.ToInt64(response.ContentLength):
		return read, io.EOF
	default:
		return read, fault.New(fault.Transient, "read %s: the connection broke: %s", r.source.location, err.Error())
	}
}

func (*reader) Close() error { return nil }

func statusOf(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func mayPass(err error) bool {
	return statusOf(err) == http.StatusTooManyRequests ||
		slices.Contains([]string{"InternalError", "ServiceUnavailable", "ConditionalRequestConflict"}, codeOf(err)) ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

func explain(action string, target object, err error) error {
	switch status := statusOf(err); {
	case err == nil:
		return nil
	case status == http.StatusNotFound && action == "read":
		return fmt.Errorf("read %s: %w", target.location, fs.ErrNotExist)
	case action == "list" && (status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented):
		return fault.New(fault.Unsupported, "list %s: this store does not list its objects (HTTP %d)", target.location, status)
	case status == http.StatusForbidden, codeOf(err) == "AccessDenied":
		return fault.New(fault.Failed, "%s %s: %w", action, target.location, err).
			WithRemedy("Check the catalog's s3.* credentials, and that they may %s objects in %s.", action, target.bucket)
	case mayPass(err):
		return fault.New(fault.Transient, "%s %s: %w", action, target.location, err).
			WithRemedy("Check that the object store is up, and the catalog's s3.endpoint and s3.region.")
	default:
		return fmt.Errorf("%s %s: %w", action, target.location, err)
	}
}
