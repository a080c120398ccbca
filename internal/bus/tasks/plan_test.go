package tasks

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// An explainer notes the plan of each query that it runs.
type explainer struct {
	store.Querier

	plans *strings.Builder
}

func (e explainer) Row(query string, args ...any) store.Row {
	e.Query(query, args...)
	return e.Querier.Row(query, args...)
}

func (e explainer) Query(query string, args ...any) store.Rows {
	for row, err := range e.Querier.Query("EXPLAIN QUERY PLAN "+query, args...) {
		var step string
		if err == nil && row.Scan(new(int64), new(int64), new(int64), &step) == nil {
			e.plans.WriteString(step + "\n")
		}
	}
	return e.Querier.Query(query, args...)
}

// A query that uses its index, and sorts nothing, costs the same however many
// tasks are stored.
func TestCommonQueriesUseTheirIndex(t *testing.T) {
	list := func(req *coordv1.ListTasksRequest) func(store.Querier) error {
		return func(q store.Querier) error {
			filter, err := buildFilter(q, req)
			if err != nil {
				return err
			}
			_, err = newestTasks(q, filter, 1)
			return err
		}
	}
	query := func(condition string, args ...any) func(store.Querier) error {
		return func(q store.Querier) error {
			_, err := queryTasks(q, condition, args...)
			return err
		}
	}
	ws := storetest.SQLite(t)
	for index, run := range map[string]func(store.Querier) error{
		"tasks_ready (ws=? AND queue=?)": func(q store.Querier) error {
			_, err := nextTask(q, &identity.Actor{Agent: &identity.Agent{ID: "a"}})
			return err
		},
		"tasks_by_holder (ws=? AND holder_id=? AND outcome=?)": func(q store.Querier) error {
			_, err := heldTasks(q, "a")
			return err
		},
		"tasks_to_check (ws=? AND check_at>? AND check_at<?)": query(whereCheckIsDue, 1),
		"tasks_untold (ws=? AND queue=? AND untold=?)":        query(whereNeedsAnnouncement, "=dev"),
		"task_work_unlanded (ws=?)":                           list(&coordv1.ListTasksRequest{Unlanded: true}),
		"tasks_1 (ws=? AND seq=?)":                            list(&coordv1.ListTasksRequest{Unlanded: true}),
		"tasks_1 (ws=?)":                                      list(&coordv1.ListTasksRequest{}),
		"tasks_open (ws=? AND outcome=?)":                     list(&coordv1.ListTasksRequest{Status: anyOpen}),
		"tasks_by_status (ws=? AND status=?)":                 list(&coordv1.ListTasksRequest{Status: pending}),
		"tasks_by_queue (ws=? AND queue=?)":                   list(&coordv1.ListTasksRequest{Target: "dev"}),
		"(ws=? AND queue=? AND status=?)":                     list(&coordv1.ListTasksRequest{Target: "dev", Status: failed}),
		"(ws=? AND queue=? AND outcome=?)":                    list(&coordv1.ListTasksRequest{Target: "dev", Status: anyOpen}),
		"tasks_by_trace (ws=? AND trace_id=?)":                list(&coordv1.ListTasksRequest{TraceId: "t"}),
	} {
		var plans strings.Builder
		if err := ws.Read(t.Context(), func(q store.Querier) error { return run(explainer{q, &plans}) }); err != nil {
			t.Fatal(err)
		}
		if got := plans.String(); !strings.Contains(got, index) || strings.Contains(got, "TEMP B-TREE") {
			t.Errorf("want %s and no sort, got\n%s", index, got)
		}
	}
}
