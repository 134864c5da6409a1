// Package paging has the sizes of the API's pages, on which the services and the guard before them must agree.
package paging

import (
	"cmp"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Request asks for one page of a listing.
type Request interface {
	GetPageSize() int32
	GetPageToken() string
}

// Size returns how many items answer a request.
func Size(request Request) (int, error) {
	asked := int(request.GetPageSize())
	if asked < 0 {
		return 0, fault.New(fault.Usage, "the page size is %d, and cannot be negative", asked)
	}
	usual, most := sizes(request)
	return min(cmp.Or(asked, usual), most), nil
}

// Most returns the largest Size of any request of the same listing.
func Most(request Request) int {
	_, most := sizes(request)
	return most
}

func sizes(request Request) (usual, most int) {
	switch request.(type) {
	case *seracv1.ListRunsRequest:
		return 50, 500
	case *seracv1.ListDroppedTablesRequest:
		return 100, 1000
	default:
		return 500, 1000
	}
}
