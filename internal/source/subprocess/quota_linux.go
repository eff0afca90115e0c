package subprocess

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
)

// startWithQuota starts the child in a new cgroup with the given bandwidth.
func startWithQuota(ctx context.Context, extraFiles []*os.File, bandwidth cgroup.Bandwidth) (*child, *cgroup.Group, error) {
	c, group, err := startInNewGroup(ctx, extraFiles)
	if err != nil {
		return nil, nil, err
	}
	if err := group.SetBandwidth(bandwidth); err != nil {
		_ = c.terminate()
		return nil, nil, errors.Join(err, group.Remove())
	}
	return c, group, nil
}

// startInNewGroup tries a systemd scope first, if systemd is running, and then creates a cgroup directly.
func startInNewGroup(ctx context.Context, extraFiles []*os.File) (*child, *cgroup.Group, error) {
	var scopeErr error
	if hasSystemd() {
		c, group, err := startInScope(ctx, extraFiles)
		if err == nil {
			return c, group, nil
		}
		scopeErr = explainScopeFailure(err, os.Geteuid())
	}
	c, err := startChild(ctx, extraFiles)
	if err != nil {
		return nil, nil, fmt.Errorf("starting the process for the quota: %w", err)
	}
	group, err := cgroup.CreateGroup()
	if err == nil {
		err = group.AddProcess(c.Pid)
	}
	if err != nil {
		_ = c.terminate()
		_ = group.Remove()
		return nil, nil, addPrivilegeAdvice(errors.Join(err, scopeErr), os.Getuid())
	}
	return c, group, nil
}

var errNoBus = errors.New("systemd cannot be reached, because this session has no user bus (D-Bus)")

// busFailurePattern matches systemd-run's "Failed to connect to bus", "... to user scope bus" and
// "Failed to create bus connection", which vary with its version.
var busFailurePattern = regexp.MustCompile(`Failed to (connect to|create) [a-z ]*bus`)

func explainScopeFailure(err error, uid int) error {
	if uid != 0 && busFailurePattern.MatchString(err.Error()) {
		return fmt.Errorf("%w: %w", errNoBus, err)
	}
	return fmt.Errorf("systemd gave no scope with the cpu controller: %w", err)
}

func hasSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// startInScope starts the child in a transient unit, which systemd removes once it is empty.
func startInScope(ctx context.Context, extraFiles []*os.File) (*child, *cgroup.Group, error) {
	unit := "tpviz-" + rand.Text()[:10] + ".scope"
	manager := "--user"
	if os.Geteuid() == 0 {
		manager = "--system"
	}
	c, err := startChild(ctx, extraFiles, "systemd-run", manager, "--no-ask-password", "--scope", "--quiet", "--collect", "--unit="+unit, "--property=Delegate=yes", "--")
	if err != nil {
		return nil, nil, err
	}
	group, err := cgroup.OpenDelegated(c.Pid, unit)
	if err == nil {
		err = group.AddProcess(c.Pid)
	}
	if err != nil {
		_ = c.terminate()
		return nil, nil, err
	}
	return c, group, nil
}

// addPrivilegeAdvice appends to cause the ways in which user uid can get a writable cgroup on this host.
func addPrivilegeAdvice(cause error, uid int) error {
	mountPoint, version := cgroup.Host().FindMount()
	text := "For a scenario, add --sim laptop to simulate the quota, which needs no rights."
	switch {
	case mountPoint == "":
	case uid == 0:
		text += "\nOr, in a container, make " + mountPoint + " writable (with Docker: --privileged)."
	case errors.Is(cause, errNoBus):
		text += "\nOr run tpviz with sudo. Or log in as this user directly, since su and sudo -u start no user bus. Or start one:\n" +
			fmt.Sprintf("  sudo loginctl enable-linger %[1]d\n  export XDG_RUNTIME_DIR=/run/user/%[1]d", uid)
	case version == 2 && hasSystemd():
		text += "\nOr run tpviz with sudo. Or let systemd give users the cpu controller, and log in again:\n" +
			"  sudo mkdir -p /etc/systemd/system/user@.service.d\n" +
			`  printf '[Service]\nDelegate=cpu memory pids\n' | sudo tee /etc/systemd/system/user@.service.d/delegate.conf` + "\n" +
			"  sudo systemctl daemon-reload"
	default:
		text += "\nOr run tpviz with sudo. Or give this shell a cgroup of your own:\n"
		if version == 2 {
			text += fmt.Sprintf("  echo +cpu | sudo tee %s/cgroup.subtree_control\n", mountPoint)
		}
		text += fmt.Sprintf("  sudo mkdir -p %[1]s/user-%[2]d\n  sudo chown -R %[2]d %[1]s/user-%[2]d\n  echo $$ | sudo tee %[1]s/user-%[2]d/cgroup.procs", mountPoint, uid)
	}
	return fmt.Errorf("a real quota needs a cgroup of its own: %w\n%s", cause, text)
}
