package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

const (
	partSize       = 8 << 20
	partsInFlight  = 3
	discardTimeout = 30 * time.Second
)

// Create implements storage.Store. A file of less than one part costs one request.
func (s *Store) Create(ctx context.Context, location string) (storage.Writer, error) {
	target, err := parse(location)
	if err != nil {
		return nil, err
	}
	created := &upload{ctx: ctx, client: s.client, target: target, spare: make(chan []byte, partsInFlight+1)}
	created.sending, created.sendingCtx = errgroup.WithContext(ctx)
	created.sending.SetLimit(partsInFlight)
	return created, nil
}

type upload struct {
	ctx    context.Context
	client *s3.Client
	target object

	buffer     []byte
	spare      chan []byte
	id         *string
	parts      []*types.CompletedPart
	sending    *errgroup.Group
	sendingCtx context.Context
	mayExist   bool
}

func (u *upload) Write(content []byte) (int, error) {
	for rest := content; len(rest) > 0; {
		if len(u.buffer) == partSize {
			if err := u.sendPart(); err != nil {
				return len(content) - len(rest), explain("write", u.target, err)
			}
		}
		taken := min(len(rest), partSize-len(u.buffer))
		u.buffer, rest = append(u.buffer, rest[:taken]...), rest[taken:]
	}
	return len(content), nil
}

func (u *upload) sendPart() error {
	if u.sendingCtx.Err() != nil {
		return context.Cause(u.sendingCtx)
	}
	if u.id == nil {
		started, err := u.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{Bucket: &u.target.bucket, Key: &u.target.key})
		if err != nil {
			return err
		}
		u.id = started.UploadId
	}
	content, part := u.buffer, &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error {
		sent, err := u.client.UploadPart(u.sendingCtx, &s3.UploadPartInput{
			Bucket: &u.target.bucket, Key: &u.target.key, UploadId: u.id, PartNumber: part.PartNumber,
			Body: bytes.NewReader(content), ContentMD5: checksum(content),
		})
		if err == nil {
			part.ETag = sent.ETag
			u.spare <- content[:0]
		}
		return err
	})
	select {
	case u.buffer = <-u.spare:
	default:
		u.buffer = make([]byte, 0, partSize)
	}
	return nil
}

func (u *upload) Close() error {
	err := u.finish()
	// The writer may be kept for Discard long after this.
	u.buffer = nil
	for len(u.spare) > 0 {
		<-u.spare
	}
	return explain("write", u.target, err)
}

func (u *upload) finish() error {
	u.mayExist = true
	if u.id == nil {
		_, err := u.client.PutObject(u.ctx, &s3.PutObjectInput{
			Bucket: &u.target.bucket, Key: &u.target.key, Body: bytes.NewReader(u.buffer), ContentMD5: checksum(u.buffer),
		})
		return errors.Join(err, u.sending.Wait())
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.sending.Wait(); err != nil {
		return err
	}
	completed := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		completed.Parts = append(completed.Parts, *part)
	}
	_, err := u.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.target.bucket, Key: &u.target.key, UploadId: u.id, MultipartUpload: completed,
	})
	if err == nil {
		u.id = nil
	}
	return err
}

func (u *upload) Discard() error {
	_ = u.sending.Wait() // A part that lands after the abort would be billed for ever; its error no longer matters.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), discardTimeout)
	defer cancel()
	var abortErr, deleteErr error
	if u.id != nil {
		_, abortErr = u.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.target.bucket, Key: &u.target.key, UploadId: u.id})
		u.id = nil
	}
	if u.mayExist {
		_, deleteErr = u.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &u.target.bucket, Key: &u.target.key})
	}
	return explain("delete", u.target, errors.Join(abortErr, deleteErr))
}

func checksum(content []byte) *string {
	sum := md5.Sum(content)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}
