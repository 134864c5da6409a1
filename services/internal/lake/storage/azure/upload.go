package azure

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage/azure/address"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/object"
	"github.com/serac-lakehouse/serac/services/internal/platform/wait"
)

const copyPollInterval = 250 * time.Millisecond

// Put implements object.Client.
func (c *Client) Put(ctx context.Context, name object.Name, content []byte) error {
	_, err := c.blob(name).Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), &blockblob.UploadOptions{TransactionalValidation: digest(content)})
	return judge(err)
}

func digest(content []byte) blob.TransferValidationType {
	sum := md5.Sum(content)
	return blob.TransferValidationTypeMD5(sum[:])
}

// Begin implements object.Client. Blocks belong to a blob's name, and need no beginning.
func (*Client) Begin(context.Context, object.Name) (string, error) { return "", nil }

// PutPart implements object.Client.
func (c *Client) PutPart(ctx context.Context, name object.Name, part object.Part) (string, error) {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%06d", part.Number)) // All of a blob's must be equally long.
	content := streaming.NopCloser(bytes.NewReader(part.Content))
	_, err := c.blob(name).StageBlock(ctx, id, content, &blockblob.StageBlockOptions{TransactionalValidation: digest(part.Content)})
	return id, judge(err)
}

// Finish implements object.Client.
func (c *Client) Finish(ctx context.Context, name object.Name, _ string, tags []string) error {
	_, err := c.blob(name).CommitBlockList(ctx, tags, nil)
	return judge(err)
}

// Abort implements object.Client. Azure has no such request, but drops a name's blocks when a blob is put there.
func (c *Client) Abort(ctx context.Context, name object.Name, _ string) error {
	if err := c.Put(ctx, name, nil); err != nil {
		return err
	}
	return c.Delete(ctx, []object.Name{name})[0]
}

// Copy implements object.Client. Within an account Azure nearly always finishes before it answers.
func (c *Client) Copy(ctx context.Context, from, to object.Name, _ int64) error {
	if address.Parse(from.Bucket).Account != address.Parse(to.Bucket).Account {
		return fmt.Errorf("%s is in another account", to.Location)
	}
	target, absent := c.blob(to), &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	started, err := target.StartCopyFromURL(ctx, c.blob(from).URL(), &blob.StartCopyFromURLOptions{AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: absent}})
	if err != nil {
		return judge(err)
	}
	status, why, version := valueOf(started.CopyStatus), "", started.ETag
	for status == blob.CopyStatusTypePending {
		if err := wait.For(ctx, copyPollInterval); err != nil {
			return err
		}
		progress, err := target.GetProperties(ctx, nil)
		if err != nil {
			// It is no verdict on the copy: another attempt would find the unfinished target, and call it done.
			return fmt.Errorf("wait for the copy at %s: %s", to.Location, judge(err).Error())
		}
		status, why, version = valueOf(progress.CopyStatus), valueOf(progress.CopyStatusDescription), progress.ETag
	}
	if (status == blob.CopyStatusTypeFailed || status == blob.CopyStatusTypeAborted) && version != nil {
		// Such a copy leaves an empty blob. If it stays, it is in the way of another, and never taken for one.
		_ = c.remove(ctx, to, version)
	}
	if status != blob.CopyStatusTypeSuccess {
		return fmt.Errorf("the copy at %s ended as %q: %s", to.Location, status, why)
	}
	return nil
}
