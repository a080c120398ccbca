package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	// maxPageBytes ends a page of large tasks early. A page's first task always fits.
	maxPageBytes = 2 << 20
	// anyOpen is the status by which a filter asks for all tasks that have not ended.
	anyOpen = "open"
)

// whereUnlanded selects the completed tasks whose work has not landed. It goes by their seqs, so that
// the database starts from those few, and does not look through all tasks for their order.
const whereUnlanded = ` AND outcome = 'completed' AND seq IN (
	SELECT (SELECT t.seq FROM tasks t WHERE t.ws = $1 AND t.id = u.task_id)
	FROM task_work u WHERE u.ws = $1 AND ` + isUnlanded + `)`

// ListTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) ListTasks(ctx context.Context, req *coordv1.ListTasksRequest) (*coordv1.ListTasksResponse, error) {
	limit := int(cmp.Or(req.GetLimit(), defaultLimit))
	if limit < 0 || limit > maxLimit {
		return nil, errcode.Invalid.Errorf("the limit %d is not from 1 to %d", limit, maxLimit)
	}
	var resp *coordv1.ListTasksResponse
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		resp, err = readPage(q, req, limit)
		return err
	})
	return resp, err
}

// readPage returns up to limit of the tasks that a request asks for, newest first. The
// token of the next page is the seq of the first task that is left out.
func readPage(q store.Querier, req *coordv1.ListTasksRequest, limit int) (*coordv1.ListTasksResponse, error) {
	filter, err := buildFilter(q, req)
	if err != nil {
		return nil, err
	}
	found, err := newestTasks(q, filter, limit+1)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.ListTasksResponse{}
	failures := failureCache{}
	takers := newTakers(q)
	size := 0
	for i, t := range found {
		view, err := t.listView(q, req, failures)
		if err != nil {
			return nil, err
		}
		if req.GetFull() || req.GetObstacles() {
			if t.Unclaimable, err = takers.whyNone(t); err != nil {
				return nil, err
			}
		}
		size += proto.Size(view)
		if i == limit || (i > 0 && size > maxPageBytes) {
			resp.NextPage = strconv.FormatInt(t.seq, 10)
			break
		}
		if view != nil {
			resp.Tasks = append(resp.Tasks, view)
		}
	}
	return resp, nil
}

func newestTasks(q store.Querier, filter store.Where, limit int) ([]*task, error) {
	condition := fmt.Sprintf(`%s ORDER BY seq DESC LIMIT %d`, filter.SQL, limit)
	return queryTasks(q, condition, filter.Args...)
}

// listView returns the task in as much detail as a request asks for. It returns nil for
// a notification in another status than the one asked for. The query cannot leave
// those out, since only its receipt tells the status of a notification.
func (t *task) listView(q store.Querier, req *coordv1.ListTasksRequest, failures failureCache) (*coordv1.Task, error) {
	if err := t.loadReceipt(q); err != nil {
		return nil, err
	}
	wanted := req.GetStatus()
	if wanted == anyOpen {
		wanted = pending // It is the only open status that a notification can have.
	}
	if t.outcome == notified && wanted != "" && wanted != t.Status {
		return nil, nil
	}

	if req.GetDependencies() {
		var err error
		if t.DependsOn, err = dependencyIDs(q, t.Id); err != nil {
			return nil, err
		}
	}
	switch {
	case req.GetFull():
		return t.fullView(q, failures)
	case req.GetObstacles():
		return t.viewWithObstacles(q, failures)
	default:
		return t.briefView(), nil
	}
}

// buildFilter returns the conditions of the query for a list.
func buildFilter(q store.Querier, req *coordv1.ListTasksRequest) (store.Where, error) {
	byStatus, err := statusCondition(req.GetStatus(), req.GetNotifications())
	if err != nil {
		return store.Where{}, err
	}
	filter := store.Where{SQL: byStatus}
	if req.GetTraceId() != "" {
		filter.And(`trace_id = $%d`, req.GetTraceId())
	}
	if req.GetUnlanded() {
		filter.SQL += whereUnlanded
	}
	if req.GetPage() != "" {
		seq, err := strconv.ParseInt(req.GetPage(), 10, 64)
		if err != nil {
			return store.Where{}, errcode.Invalid.Errorf("the page %.40q is not the next_page of a list", req.GetPage())
		}
		filter.And(`seq <= $%d`, seq)
	}

	if err := filterByTarget(q, &filter, req.GetTarget()); err != nil {
		return store.Where{}, err
	}
	if err := filterByAgent(q, &filter, `source_id = $%d`, req.GetSource()); err != nil {
		return store.Where{}, err
	}
	const heldByOrSentTo = `seq IN (SELECT seq FROM tasks WHERE ws = $1 AND holder_id = $%[1]d
		UNION ALL SELECT seq FROM tasks WHERE ws = $1 AND queue = '@' || $%[1]d)`
	if err := filterByAgent(q, &filter, heldByOrSentTo, req.GetAgent()); err != nil {
		return store.Where{}, err
	}
	return filter, nil
}

// statusCondition returns the condition for a status. It writes a known status into the
// SQL, since the database would not use its partial indexes for an argument.
func statusCondition(status string, withNotifications bool) (string, error) {
	var condition string
	switch {
	case status == "" && withNotifications:
		return "", nil
	case status == "":
		return `AND status <> 'notified'`, nil
	case status == anyOpen:
		condition = `outcome = ''`
	case slices.Contains(statuses(), status):
		condition = `status = '` + status + `'`
	default:
		known := strings.Join(statuses(), ", ")
		return "", errcode.Invalid.Errorf("the status %.40q is not one of open, %s", status, known)
	}

	if withNotifications {
		return `AND (` + condition + ` OR status = 'notified')`, nil
	}
	return `AND ` + condition, nil
}

// filterByTarget keeps the tasks that were sent to a target, if one is given. A target
// can stand for up to three queues: a role's, an agent's and the people's.
func filterByTarget(q store.Querier, filter *store.Where, target string) error {
	if target == "" {
		return nil
	}
	queues, err := identity.QueuesNamed(q, target)
	if err != nil {
		return err
	}

	// For a single queue the index gives the order too, so keep only those in use.
	var used []identity.Queue
	for _, queue := range queues {
		row := q.Row(`SELECT EXISTS (SELECT 1 FROM tasks WHERE ws = $1 AND queue = $2)`, queue)
		hasTasks, err := store.Value[bool](row)
		if err != nil {
			return err
		}
		if hasTasks {
			used = append(used, queue)
		}
	}

	switch len(used) {
	case 0:
		filter.And(`queue = $%d`, queues[0])
	case 1:
		filter.And(`queue = $%d`, used[0])
	default:
		// Of two queues, the second is given twice.
		filter.And(`queue IN ($%d, $%d, $%d)`, used[0], used[1], used[len(used)-1])
	}
	return nil
}

// filterByAgent adds a condition on the id of an agent, if its name is given.
func filterByAgent(q store.Querier, filter *store.Where, condition, name string) error {
	if name == "" {
		return nil
	}
	a, err := identity.Require(q, name)
	if err != nil {
		return err
	}
	filter.And(condition, a.ID)
	return nil
}
