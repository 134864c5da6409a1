package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

const (
	maxBatchScans = 1000
	// maxBatchBytes stays well under the 4 MiB that a gRPC server takes by default.
	maxBatchBytes = 1 << 20
)

// PushScans reports any number of table scans that a query engine made. After an error it is safe to push
// them all again, since scans that did arrive are then counted as duplicates.
func (c *Client) PushScans(ctx context.Context, scans ...*seracv1.Scan) (*seracv1.Receipt, error) {
	stream, err := c.Telemetry.StreamScans(ctx)
	if err != nil {
		return nil, err
	}
	for len(scans) > 0 {
		batch := firstBatch(scans)
		if err := stream.Send(&seracv1.StreamScansRequest{Scans: batch}); errors.Is(err, io.EOF) {
			break // The server has ended the call, and CloseAndRecv tells why.
		} else if err != nil {
			return nil, err
		}
		scans = scans[len(batch):]
	}
	response, err := stream.CloseAndRecv()
	return response.GetReceipt(), err
}

func firstBatch(scans []*seracv1.Scan) []*seracv1.Scan {
	bytes := 0
	for count, scan := range scans {
		if bytes += proto.Size(scan); count == maxBatchScans || count > 0 && bytes > maxBatchBytes {
			return scans[:count]
		}
	}
	return scans
}
