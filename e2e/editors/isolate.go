//go:build e2e && linux

package editors

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// rootVar is the environment variable that names the folder of a test's world. It is set
// only in the inner run of the test, the one inside the namespace.
const rootVar = "COORD_E2E_ROOT"

// Each runs test once for each real editor, in a world of its own.
func Each(t *testing.T, test func(t *testing.T, w *World, name string)) {
	t.Helper()
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			Isolated(t, func(t *testing.T, w *World) { test(t, w, d.name) })
		})
	}
}

// Isolated runs test in a new world. It does so by running the test binary
// again for this one test, so the caller should do nothing else. Whatever the
// test started ends with its process namespace.
func Isolated(t *testing.T, test func(t *testing.T, w *World)) {
	t.Helper()
	if root := os.Getenv(rootVar); root != "" {
		bringUpLoopback(t)
		test(t, newWorld(t, root))
		return
	}
	runInNamespace(t)
}

// runInNamespace runs the test binary again for the test t alone, in new network and
// process namespaces, and fails t unless that run passes.
func runInNamespace(t *testing.T) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	root := makeRoot(t)

	args := []string{"--net", "--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	// The shell stays as process 1, to reap the daemons that others leave behind.
	args = append(args, "sh", "-c", `"$@"; exit $?`, "sh")
	args = append(args, self, "-test.v", "-test.run="+runPattern(t.Name()))
	args = append(args, ownFlags()...)

	cmd := exec.CommandContext(t.Context(), "unshare", args...)
	cmd.Env = append(environment(root), rootVar+"="+root)
	cmd.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	out, err := cmd.CombinedOutput()

	// A run that matched no test, or skipped it, would also exit with 0.
	passed := strings.Contains(string(out), "--- PASS: "+t.Name()+" ")
	if err != nil || !passed {
		t.Errorf("in its namespace, the test ended with %v", err)
	}
	if t.Failed() || testing.Verbose() {
		// Without their markers, the inner run's lines are not taken for results of this run.
		t.Log(strings.NewReplacer("=== ", "", "--- ", "").Replace(string(out)))
	}
}

// ownFlags returns the flags that were given to the test binary, less those of package testing.
func ownFlags() []string {
	var args []string
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	return args
}

// runPattern returns the value of -test.run that picks one test and no other.
func runPattern(testName string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(testName), "/", "$/^") + "$"
}

// bringUpLoopback turns on the namespace's loopback interface, after making sure that
// no other interface is up.
func bringUpLoopback(t *testing.T) {
	t.Helper()
	links, err := net.Interfaces()
	must(t, err)
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is no new network namespace; unset %s", link.Name, rootVar)
		}
	}

	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { must(t, unix.Close(fd)) }()
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
