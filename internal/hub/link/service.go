package link

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/rpc/tunnel"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// dialTimeout bounds the one attempt to reach a hub that a link, unlink or login makes.
	dialTimeout = 15 * time.Second
	// firstAnnouncementWait is how long a link or login waits for the new connection to come up.
	firstAnnouncementWait = 10 * time.Second
)

var _ coordv1.DRPCLinkServiceServer = (*Manager)(nil)

// GetLink implements [coordv1.DRPCLinkServiceServer].
func (m *Manager) GetLink(context.Context, *coordv1.GetLinkRequest) (*coordv1.GetLinkResponse, error) {
	return &coordv1.GetLinkResponse{Link: m.remote.Load().status()}, nil
}

// Linked reports whether a hub answers for coordination.
func (m *Manager) Linked() bool { return m.remote.Load() != nil }

// Away reports whether the workspace is linked to a hub that the last attempt did not reach.
func (m *Manager) Away() bool {
	status := m.remote.Load().status()
	return status.GetLinked() && !status.GetConnected() && status.GetError() != ""
}

// Link implements [coordv1.DRPCLinkServiceServer]. If the workspace is linked to
// that hub already, it only changes the link's settings.
func (m *Manager) Link(ctx context.Context, req *coordv1.LinkRequest) (*coordv1.LinkResponse, error) {
	m.changeMu.Lock()
	defer m.changeMu.Unlock()

	s := &settings{
		machineID: rand.Text(),
		access:    cmp.Or(req.GetAccess(), &coordv1.HubAccess{}),
		sharing:   sharingOf(req),
		linkedAt:  time.Now().UnixMilli(),
	}
	client, hub, err := dialHub(ctx, s.access)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := checkTokenCanLink(hub.GetKind()); err != nil {
		return nil, err
	}
	s.hubID = hub.GetId()
	s.person = hub.GetPerson()
	s.access.Workspace = hub.GetWorkspace()

	resp := &coordv1.LinkResponse{}
	if old := m.remote.Load(); old != nil {
		err = m.relink(ctx, client, old.settings, s)
	} else {
		err = m.linkWithHistory(ctx, &upload{manager: m, client: client, to: s, keep: req.GetKeep(), resp: resp})
	}
	if err != nil {
		return nil, err
	}
	resp.Link = m.waitForLink(ctx)
	return resp, nil
}

// checkTokenCanLink refuses the kinds of token that cannot speak for a whole machine.
func checkTokenCanLink(kind string) error {
	const advice = "get a machine's: coord hub token create NAME"
	switch kind {
	case "agent":
		return errcode.Forbidden.Errorf("an agent's token cannot link a workspace; " + advice)
	case "read-only":
		return errcode.Forbidden.Errorf("a read-only token cannot link a workspace; " + advice)
	}
	return nil
}

// linkWithHistory links a workspace that has no link. Calls have to wait only
// during the last pass of the upload.
func (m *Manager) linkWithHistory(ctx context.Context, history *upload) error {
	if err := history.sendBulk(ctx); err != nil {
		return nothingLinked(err)
	}
	return m.changeAuthority(func() error {
		if err := history.sendPass(ctx); err != nil {
			return nothingLinked(err)
		}
		return m.opts.Store.Write(m.daemonCtx, history.to.save)
	})
}

// relink gives the present link new settings. They must be for the same workspace of the same hub.
func (m *Manager) relink(ctx context.Context, client *tunnel.Client, old, s *settings) error {
	if old.hubID != s.hubID || old.access.GetWorkspace() != s.access.GetWorkspace() {
		return errcode.Refused.Errorf("this workspace is linked to %q at %s; first: coord hub unlink",
			old.access.GetWorkspace(), old.access.GetUrls()[0])
	}
	s.inherit(old)

	return m.changeAuthority(func() error {
		if s.machineID != old.machineID {
			if err := withdrawCheckouts(ctx, client, old.machineID); err != nil {
				return nothingLinked(err)
			}
		}
		return m.opts.Store.Write(m.daemonCtx, s.save)
	})
}

func nothingLinked(cause error) error { return fmt.Errorf("%w; nothing was linked", cause) }

// Unlink implements [coordv1.DRPCLinkServiceServer].
func (m *Manager) Unlink(ctx context.Context, req *coordv1.UnlinkRequest) (*coordv1.UnlinkResponse, error) {
	m.changeMu.Lock()
	defer m.changeMu.Unlock()
	old := m.remote.Load()
	if old == nil {
		return nil, errUnlinked
	}

	resp := &coordv1.UnlinkResponse{Link: old.status()}
	var err error
	resp.Downloaded, err = m.unlinkWithHistory(ctx, old)
	// Once the history has arrived, it is stored even if the caller has left.
	if err == nil || !m.Linked() {
		return resp, nil
	}
	if !req.GetForce() {
		return nil, fmt.Errorf("%w; to unlink without the hub's history, pass --force", err)
	}

	resp.Forced = err.Error()
	err = m.changeAuthority(func() (err error) {
		resp.Carried, err = m.opts.TakeOver(m.daemonCtx, dropSettings)
		return err
	})
	return resp, err
}

// unlinkWithHistory replaces the local history with the hub's, which ends the link.
// It returns the number of rows that it downloaded.
func (m *Manager) unlinkWithHistory(ctx context.Context, r *remote) (downloaded int64, _ error) {
	s := r.settings
	client, hub, err := dialHub(ctx, s.access)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	if hub.GetId() != s.hubID { // A stranger's history would replace all that is here.
		return 0, errcode.Refused.Errorf(
			"the hub at %s has another database than the one that was linked", s.access.GetUrls()[0])
	}

	reopen := r.writes.shut(ctx)
	defer reopen()
	err = m.changeAuthority(func() (err error) {
		downloaded, err = m.download(ctx, client, s)
		if err != nil {
			return err
		}
		_ = withdrawCheckouts(ctx, client, s.machineID) // If this fails, the hub lists them as offline.
		return nil
	})
	return downloaded, err
}

// Login implements [coordv1.DRPCLinkServiceServer]. An empty token logs out.
func (m *Manager) Login(ctx context.Context, req *coordv1.LoginRequest) (*coordv1.LoginResponse, error) {
	m.changeMu.Lock()
	defer m.changeMu.Unlock()
	old := m.remote.Load()
	if old == nil {
		return nil, errUnlinked
	}

	token := req.GetToken()
	linkedAsPerson := old.person != "" && old.access.GetPersonToken() == ""
	if token == "" && linkedAsPerson {
		return nil, errcode.Refused.Errorf(
			`the link itself uses the token of %s; to log out, run "coord hub link" again with a machine's`, old.person)
	}

	s := *old.settings
	s.access = proto.CloneOf(s.access)
	s.access.PersonToken = token
	s.person = ""
	if token != "" {
		person, err := lookUpPerson(ctx, s.access, token)
		if err != nil {
			return nil, err
		}
		s.person = person
	}

	if err := m.changeAuthority(func() error { return m.opts.Store.Write(m.daemonCtx, s.save) }); err != nil {
		return nil, err
	}
	return &coordv1.LoginResponse{Link: m.waitForLink(ctx)}, nil
}

// lookUpPerson asks the hub whose token this is. It shows the hub no other token,
// so that the hub says what is wrong with this one.
func lookUpPerson(ctx context.Context, access *coordv1.HubAccess, token string) (string, error) {
	access = proto.CloneOf(access)
	access.Token = token
	access.PersonToken = ""
	access.TokenUrl = ""
	client, hub, err := dialHub(ctx, access)
	if err != nil {
		return "", err
	}
	_ = client.Close() // It cannot fail.

	if hub.GetPerson() == "" {
		return "", errcode.Forbidden.Errorf(
			"that token is of the kind %q; a person's comes from: coord hub token create NAME --person", hub.GetKind())
	}
	return hub.GetPerson(), nil
}

// dialHub returns a new client, which the caller closes, and what the hub says of
// itself and of the token.
func dialHub(ctx context.Context, access *coordv1.HubAccess) (*tunnel.Client, *coordv1.GetHubResponse, error) {
	client, err := tunnel.NewClient(access, tunnel.ClientOptions{Attempts: 1, Timeout: dialTimeout})
	if err != nil {
		return nil, nil, err
	}
	hub, err := client.Hub().GetHub(ctx, &coordv1.GetHubRequest{})
	if err != nil {
		_ = client.Close() // It cannot fail.
		return nil, nil, err
	}
	return client, hub, nil
}

// withdrawCheckouts has the hub forget a machine's checkouts and their history, by
// announcing that the machine has none.
func withdrawCheckouts(ctx context.Context, client *tunnel.Client, machineID string) error {
	_, err := client.Hub().Announce(ctx, &coordv1.AnnounceRequest{Machine: machineID, Host: "gone"})
	return err
}

// waitForLink gives a new link a moment to come up, so that the next command finds
// its checkouts at the hub. It returns the link's status.
func (m *Manager) waitForLink(ctx context.Context) *coordv1.LinkStatus {
	r := m.remote.Load()
	select {
	case <-r.firstAttemptDone:
	case <-time.After(firstAnnouncementWait):
	case <-ctx.Done():
	}
	return r.status()
}
