package subprocess

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/live"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/wire"
)

// childArgument is the only argument of the child.
const childArgument = "__under-quota"

func isChild() bool { return len(os.Args) == 2 && os.Args[1] == childArgument }

// The main thread joins the cgroup too, because tools report its cgroup as the process's. Once locked, it
// runs no other goroutine and starts no threads that would inherit the cgroup. Only during init is the
// main goroutine guaranteed to be on the main thread.
func init() {
	if isChild() {
		runtime.LockOSThread()
	}
}

// startRequest is the parent's first message to the child.
type startRequest struct {
	Job         Job
	ThreadFiles []string // see cgroup.Group
	Command     []byte   // if not empty, replaces Job: a path and its argv, separated by NUL
}

// RunIfChild runs the child and exits if this process was started by Open. A program that uses Open must
// call it first. The child sends wire.Version, receives a startRequest, and serves the source on stdin and
// stdout until they are closed.
func RunIfChild() {
	if !isChild() {
		return
	}
	// These reach the whole process group. The parent handles them, and needs the child for its report.
	// Unlike signal.Ignore, this is not inherited across exec.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	conn := wire.NewConn(pipeConn{os.Stdin, os.Stdout})
	exitOnError(conn.Send(wire.Version))
	request, err := conn.Receive[startRequest](wire.MaxReplyBytes)
	exitOnError(err)
	if len(request.Command) > 0 {
		fields := strings.Split(string(request.Command), "\x00")
		supervise(conn, fields[0], fields[1:])
		os.Exit(0)
	}
	joinCgroupOnWorkerStart(request.ThreadFiles)
	go func() {
		wire.Serve(conn, func() (sample.Source, error) {
			scenario, err := request.Job.resolve()
			if err != nil {
				return nil, err
			}
			return live.Open(scenario, request.Job.Machine.Topology, live.Options{Endless: request.Job.Endless})
		})
		os.Exit(0)
	}()
	select {}
}

// joinCgroupOnWorkerStart makes each worker thread write "0" to paths, which takes microseconds. Moving
// another thread takes a system-wide lock, and milliseconds.
func joinCgroupOnWorkerStart(paths []string) {
	files := make([]*os.File, len(paths))
	for i, path := range paths {
		var err error
		files[i], err = os.OpenFile(path, os.O_WRONLY, 0)
		exitOnError(err)
	}
	osthread.OnStart = func(name string) {
		if strings.HasPrefix(name, "tpviz-w") {
			for _, file := range files {
				_, err := file.WriteAt([]byte("0"), 0) // Write would hold the file's lock while throttled
				exitOnError(err)
			}
		}
	}
}

func exitOnError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// pipeConn combines two unidirectional pipes into an io.ReadWriteCloser.
type pipeConn struct{ in, out *os.File }

func (p pipeConn) Read(buffer []byte) (int, error)  { return p.in.Read(buffer) }
func (p pipeConn) Write(buffer []byte) (int, error) { return p.out.Write(buffer) }

func (p pipeConn) Close() error {
	_ = p.in.Close()
	return p.out.Close()
}
