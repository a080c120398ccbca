// Package codertest is a strict stand-in for a Coder deployment and for the
// AgentAPI behind its app proxy, written from their published APIs.
//
// It refuses what they refuse, and keeps their oddities: capitalised preset keys,
// a name filter that matches anywhere, statuses in no order, and a 500 for "busy".
package codertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// The deployment has one user, with this token and name.
const (
	Token = "s3cr3t-t0k3n"
	Owner = "pat"
	// AppHost is the wildcard of subdomain apps. Reach it with the server as a proxy.
	AppHost = "*--apps.coder.test"
)

type object = map[string]any

// A handler answers a request of the API with a status and a body, which is sent as JSON.
type handler func(*http.Request) (status int, body any)

// Server is one deployment.
type Server struct {
	*httptest.Server

	mux *http.ServeMux

	mu         sync.Mutex
	workspaces []*Workspace
	requests   []string
	faults     []fault
}

type fault struct {
	request string
	answer  Fault
}

// A Fault answers in place of the server, which it can still call.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Start starts a deployment with no workspaces. Close it after use.
func Start() *Server {
	s := &Server{mux: http.NewServeMux()}
	routes := map[string]handler{
		"GET /templates": listTemplates,
		"GET /templateversions/{id}/rich-parameters": listParameters,
		"GET /templateversions/{id}/presets":         listPresets,
		"GET /templateversions/{id}/resources":       listResources,
		"GET /applications/host":                     getAppHost,
		"GET /workspaces":                            s.list,
		"GET /users/me/workspace/{name}":             s.withWorkspace((*Workspace).get),
		"POST /users/me/workspaces":                  s.create,
		"POST /workspaces/{id}/builds":               s.withWorkspace((*Workspace).startBuild),
		"GET /workspacebuilds/{id}":                  s.withWorkspace((*Workspace).getBuild),
		"GET /workspacebuilds/{id}/parameters":       s.withWorkspace((*Workspace).getParameters),
		"PATCH /workspacebuilds/{id}/cancel":         s.withWorkspace((*Workspace).cancelBuild),
	}
	for pattern, handle := range routes {
		s.mux.HandleFunc(strings.Replace(pattern, " ", " /api/v2", 1), func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			status, body := handle(r)
			writeJSON(w, status, body)
		})
	}
	s.Server = httptest.NewServer(http.HandlerFunc(s.receive))
	return s
}

func getAppHost(*http.Request) (int, any) { return http.StatusOK, object{"host": AppHost} }

// Env returns the variables that point coord at the server.
func (s *Server) Env() []string { return []string{"CODER_URL=" + s.URL, "CODER_TOKEN=" + Token} }

// Once lets answer handle the next request whose method and path contain request.
func (s *Server) Once(request string, answer Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, fault{request, answer})
}

// Count returns how many requests' method and path have contained request.
func (s *Server) Count(request string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for _, seen := range s.requests {
		if strings.Contains(seen, request) {
			count++
		}
	}
	return count
}

// receive logs a request, and passes it to the first fault that matches or else to the routes.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	line := r.Method + " " + r.URL.Path
	answer := func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }
	s.mu.Lock()
	s.requests = append(s.requests, line)
	if i := slices.IndexFunc(s.faults, func(f fault) bool { return strings.Contains(line, f.request) }); i >= 0 {
		answer = s.faults[i].answer
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	s.mu.Unlock()
	answer(w, r, http.HandlerFunc(s.route))
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<20)
	signedIn := r.Header.Get("Coder-Session-Token") == Token
	isApp := strings.HasPrefix(r.URL.Path, "/@") || strings.HasSuffix(r.Host, AppHost[1:])
	switch {
	case isApp && !signedIn:
		http.Redirect(w, r, "/login", http.StatusSeeOther)
	case isApp:
		s.proxy(w, r)
	case !signedIn:
		writeJSON(w, http.StatusUnauthorized, object{"message": "Not signed in."})
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func refuse(status int, format string, args ...any) (int, any) {
	return status, object{"message": fmt.Sprintf(format, args...)}
}

// decode also refuses a key that the API does not have.
func decode(r *http.Request, body any) error {
	if r.Header.Get("Content-Type") != "application/json" {
		return fmt.Errorf("the content type is %q", r.Header.Get("Content-Type"))
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(body)
}
