package alert

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"golang.org/x/time/rate"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxBurst is how many notifications can come at once. After that it is one a second,
	// and the messages that gather meanwhile share one.
	maxBurst = 5
	// maxRetryDelay is the longest pause between two tries at a bus that is out of reach.
	maxRetryDelay = 10 * time.Second
)

// Notifier runs the person's command for the alerts of one workspace.
type Notifier struct {
	Approvals coordv1.DRPCApprovalServiceClient
	// Person is the login whose messages are told of.
	Person string
	// Home is the state folder, and Workspace the workspace's name.
	Home, Workspace string
	// CursorFile keeps the time of the last alert that was shown, so that none is lost
	// when a daemon dies.
	CursorFile string
	// ToldFile keeps the concerns that were shown, so that the next daemon does not repeat them.
	ToldFile string
	Log      slog.Logger

	limiter *rate.Limiter
	// firstSeen is when [Notifier.Consider] was first given each of the present concerns.
	firstSeen map[string]time.Time
	// mu guards lastFailure.
	mu sync.Mutex
	// lastFailure is the text of the last error that was logged.
	lastFailure string
}

// Run shows alerts until ctx ends, also across the linking of a hub.
func (n *Notifier) Run(ctx context.Context) error {
	n.limiter = rate.NewLimiter(1, maxBurst)
	for ctx.Err() == nil {
		_ = retry.Until(ctx, maxRetryDelay, func() error { return n.watch(ctx) }) // It fails only when ctx ends.
	}
	return ctx.Err()
}

// watch shows the alerts after the cursor as they come. If messages come too fast, it pauses
// and returns nil, and the next call gets all that have gathered in one batch. A request for
// approval is never held back.
func (n *Notifier) watch(ctx context.Context) error {
	stream, err := n.Approvals.WatchAlerts(ctx, &coordv1.WatchAlertsRequest{Person: n.Person, AfterTs: n.loadCursor()})
	if err != nil {
		return err
	}
	defer stream.Close()

	for {
		resp, err := stream.Recv()
		if err != nil {
			return err
		}
		alerts := resp.GetAlerts()
		if !n.limiter.Allow() && !slices.ContainsFunc(alerts, isApproval) {
			return retry.Sleep(ctx, time.Second)
		}

		for _, notification := range summarize(alerts, n.Workspace) {
			n.show(ctx, notification)
		}
		if err := ctx.Err(); err != nil {
			return err // The command may have been cut short, so the cursor stays.
		}
		err = n.saveCursor(alerts[len(alerts)-1].GetTs())
		n.warnOnce(ctx, err)
	}
}

// loadCursor returns 0 if there is no cursor to be read. Then all that waits is shown.
func (n *Notifier) loadCursor() int64 {
	text, _ := os.ReadFile(n.CursorFile)
	ts, _ := strconv.ParseInt(string(text), 10, 64)
	return ts
}

func (n *Notifier) saveCursor(ts int64) error {
	return os.WriteFile(n.CursorFile, strconv.AppendInt(nil, ts, 10), 0o600)
}

func isApproval(a *coordv1.Alert) bool { return a.GetKind() == "approval" }

// summarize returns a notification for each request for approval, and then one for all the
// messages together, which shows the latest.
func summarize(alerts []*coordv1.Alert, workspace string) []Notification {
	notify := func(a *coordv1.Alert, title, body string) Notification {
		return Notification{Kind: a.GetKind(), ID: a.GetId(), Workspace: workspace, Title: title, Body: body}
	}

	var notifications []Notification
	var messages []*coordv1.Alert
	for _, a := range alerts {
		if !isApproval(a) {
			messages = append(messages, a)
			continue
		}
		body := fmt.Sprintf("%s\ncoord approve %.8s", a.GetText(), a.GetId())
		notifications = append(notifications, notify(a, a.GetFrom()+" asks for approval", body))
	}
	if len(messages) == 0 {
		return notifications
	}

	latest := messages[len(messages)-1]
	title := "Message from " + latest.GetFrom()
	if len(messages) > 1 {
		title = fmt.Sprintf("%d messages, the last from %s", len(messages), latest.GetFrom())
	}
	return append(notifications, notify(latest, title, latest.GetText()))
}

func (n *Notifier) show(ctx context.Context, notification Notification) {
	n.warnOnce(ctx, Deliver(ctx, n.Home, notification))
}

// warnOnce logs a failure unless it repeats the last, as it would at each alert on a machine
// without a desktop.
func (n *Notifier) warnOnce(ctx context.Context, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil && ctx.Err() == nil && err.Error() != n.lastFailure {
		n.lastFailure = err.Error()
		n.Log.Warn(ctx, "cannot alert the person", slog.Error(err))
	}
}
