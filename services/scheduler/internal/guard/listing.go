package guard

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/paging"
)

func listTables(c *call, request proto.Message, handle handler) (proto.Message, error) {
	return listing[*seracv1.Table]{
		field: "tables", scoped: true,
		shows: func(table *seracv1.Table) bool { return c.May(auth.Viewer, table.Name) },
	}.page(c, c.narrowed(request), handle)
}

func listRuns(c *call, request proto.Message, handle handler) (proto.Message, error) {
	return listing[*seracv1.Run]{
		field: "runs",
		shows: func(run *seracv1.Run) bool { return c.May(auth.Viewer, run.Table) },
	}.page(c, c.narrowed(request), handle)
}

func listLedger(c *call, request proto.Message, handle handler) (proto.Message, error) {
	return listing[*seracv1.LedgerEntry]{
		field: "entries",
		shows: func(entry *seracv1.LedgerEntry) bool { return c.May(auth.Viewer, entry.Table) },
	}.page(c, c.narrowed(request), handle)
}

func listDropped(c *call, request proto.Message, handle handler) (proto.Message, error) {
	return listing[*seracv1.DroppedTable]{
		field: "tables",
		shows: func(table *seracv1.DroppedTable) bool { return c.May(auth.Viewer, table.Name) },
	}.page(c, c.narrowed(request), handle)
}

func listAudit(c *call, request proto.Message, handle handler) (proto.Message, error) {
	return listing[*seracv1.AuditEntry]{
		field: "entries",
		shows: func(entry *seracv1.AuditEntry) bool { return c.May(auth.Admin, auth.ScopeOf(entry.Subject)) },
	}.page(c, request, handle)
}

func listPolicies(c *call, request proto.Message, handle handler) (proto.Message, error) {
	// Whether a wider policy is listed for a match tells whether a table has that name.
	match := request.(*seracv1.ListPoliciesRequest).Match
	showsWider := match == "" || c.May(auth.Viewer, auth.ScopeOf(match))
	return listing[*seracv1.Policy]{
		field: "policies",
		shows: func(listed *seracv1.Policy) bool {
			return c.May(auth.Viewer, auth.ScopeOf(listed.Match)) || showsWider && c.knows(listed.Match)
		},
	}.page(c, request, handle)
}

func listPauses(c *call, request proto.Message, handle handler) (proto.Message, error) {
	response, err := handle(request)
	if err != nil {
		return nil, err
	}
	listed := response.(*seracv1.ListPausesResponse)
	listed.Pauses = slices.DeleteFunc(listed.Pauses, func(pause *seracv1.Pause) bool { return !c.knows(pause.Match) })
	return listed, nil
}

func listExecutors(c *call, request proto.Message, handle handler) (proto.Message, error) {
	response, err := handle(request)
	if err != nil {
		return nil, err
	}
	for _, executor := range response.(*seracv1.ListExecutorsResponse).Executors {
		executor.Tasks = slices.DeleteFunc(executor.Tasks, func(task *seracv1.RunningTask) bool { return !c.May(auth.Viewer, task.Table) })
	}
	return response, nil
}

func showsEvent(c *call, response proto.Message) bool {
	return c.May(auth.Viewer, response.(*seracv1.WatchEventsResponse).Event.GetTable())
}

// narrowed spares a listing of everything the tables of other scopes, where one match can say so.
func (c *call) narrowed(request proto.Message) proto.Message {
	scopes := c.scopes(c.rule.role)
	if request.(interface{ GetMatch() string }).GetMatch() == "" && len(scopes) == 1 && auth.ScopeOf(scopes[0]) == scopes[0] {
		set(request, "match", scopes[0])
	}
	return request
}

// listing is a paged call.
type listing[Item proto.Message] struct {
	field protoreflect.Name
	shows func(Item) bool
	// scoped says that the service itself leaves out what is hidden, as one that counts must. So its token promises more.
	scoped bool
}

// page reads on until it has a full page and knows whether more follow, so that not even the length of a page
// tells of what is hidden.
func (l listing[Item]) page(c *call, request proto.Message, handle handler) (proto.Message, error) {
	asked := request.(paging.Request)
	size, err := paging.Size(asked)
	if err != nil {
		return nil, err
	}
	seal, err := c.tokenSeal()
	if err != nil {
		return nil, err
	}
	token, err := seal.open(asked.GetPageToken())
	if err != nil {
		return nil, err
	}
	var page []protoreflect.Value
	for limit := size; ; {
		set(request, "page_token", token)
		set(request, "page_size", int32(limit))
		response, err := handle(request)
		if err != nil {
			return nil, err
		}
		items := response.ProtoReflect().Mutable(fieldOf(response, l.field)).List()
		shown, room := l.shown(items), size-len(page)
		switch {
		case len(shown) <= room:
			for _, index := range shown {
				page = append(page, items.Get(index))
			}
			token = response.(interface{ GetNextPageToken() string }).GetNextPageToken()
			if limit = min(4*limit, paging.Most(asked)); len(shown) > 0 && len(page) == size {
				limit = 1
			}
			if token != "" && (!l.scoped || len(page) < size) {
				continue
			}
		case room > 0:
			// Only the service can make the token that follows the last item that fits.
			limit = shown[room-1] + 1
			continue
		}
		items.Truncate(0)
		for _, item := range page {
			items.Append(item)
		}
		set(response, "next_page_token", seal.close(token))
		return response, nil
	}
}

func (l listing[Item]) shown(items protoreflect.List) (indexes []int) {
	for i := range items.Len() {
		if l.shows(items.Get(i).Message().Interface().(Item)) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func fieldOf(message proto.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return message.ProtoReflect().Descriptor().Fields().ByName(name)
}

func set(message proto.Message, name protoreflect.Name, value any) {
	message.ProtoReflect().Set(fieldOf(message, name), protoreflect.ValueOf(value))
}
