//go:build e2e && linux

package guides

import (
	"crypto/x509"
	"encoding/pem"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
	"github.com/agentcoord/coord/internal/store/storetest"
)

// postgresURL carries the database's address into the test's namespace. PostgreSQL has to start
// outside it, since it does not run as root, and the namespace may have no other user.
var postgresURL = flag.String("postgres", "", "the `URL` of an empty database; left out, the test starts PostgreSQL")

func TestTeam(t *testing.T) {
	if *postgresURL == "" {
		startPostgres(t)
	}
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		r := newReader(t, w, "ana")
		r.trustAfterInit("claude")
		server := r.shell("server")
		writeCertificate(r, server.home)
		t.Setenv("SSL_CERT_FILE", filepath.Join(server.home, "hub.crt"))

		r.local = []string{
			"postgres://coord@db.example.com/coord", "'" + *postgresURL + "'",
			"hub.example.com", "127.0.0.1",
			"git@example.com:shop.git", makeOrigin(r),
		}
		r.after["ben.token"] = func() {
			for _, person := range []string{"ana", "ben"} {
				server.mustRun("cp " + person + "*.token " + r.shell(person).home)
			}
		}

		r.answer("Join coord as backend",
			model.Call("join", model.Args{"agentId": "backend"}),
			model.Call("reserve_files", model.Args{"paths": []string{"api/**"}, "reason": "paging"}),
			model.Call("request_approval", model.Args{"reason": "Drop the old orders route?"}).When("/v1/orders"),
			model.Call("send_message", model.Args{"to": "ben", "text": "The old route is gone"}).When("Nothing calls it"),
		)
		r.follow("team.md")
	})
}

func startPostgres(t *testing.T) {
	t.Helper()
	server, err := storetest.StartPostgres(t.Context(), "fsync=off")
	must(t, err)
	must(t, flag.Set("postgres", server.URL))
	t.Cleanup(func() {
		*postgresURL = ""
		must(t, server.Close())
	})
}

// writeCertificate gives the server the certificate of package httptest, which is for 127.0.0.1.
func writeCertificate(r *reader, dir string) {
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(r.t, err)

	write := func(name, kind string, der []byte) {
		r.w.Write(filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	write("hub.crt", "CERTIFICATE", donor.Certificate().Raw)
	write("hub.key", "PRIVATE KEY", key)
}

// makeOrigin returns the path of the repository that the team clones.
func makeOrigin(r *reader) string {
	origin := filepath.Join(r.t.TempDir(), "shop")
	r.w.Write("AGENTS.md", "Indent with tabs.\n")
	r.w.Exec("git", "add", "AGENTS.md")
	r.w.Exec("git", "commit", "--message=Add the rules")
	must(r.t, os.Rename(r.w.Repo, origin))
	return origin
}
