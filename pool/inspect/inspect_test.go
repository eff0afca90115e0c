package inspect

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/goleak"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/remote"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
	"github.com/tpviz/tpviz/internal/wire"
	"github.com/tpviz/tpviz/pool"
)

func TestMain(m *testing.M) {
	directory, _ := os.MkdirTemp("", "")
	_ = os.Setenv("TMPDIR", directory)
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(directory)
		os.Exit(status)
	}))
}

func startServer(t testing.TB, permissions ...Permission) (*pool.Pool, *Server) {
	t.Helper()
	p, err := pool.New(pool.Config{ActiveLimit: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Shutdown(context.Background()) })
	server, err := Serve(Pools{"api": p}, permissions...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return p, server
}

func attach(t testing.TB) sample.Source {
	t.Helper()
	source, err := remote.Attach(t.Context(), os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func runTasks(p *pool.Pool, tasks int, task func()) {
	var done sync.WaitGroup
	done.Add(tasks)
	for range tasks {
		_ = p.Submit(func() { task(); done.Done() })
	}
	done.Wait()
	for stats := p.Stats(); stats.Completed < stats.Submitted; stats = p.Stats() {
		time.Sleep(time.Millisecond)
	}
}

func TestSamplesExcludeActivityBeforeAttaching(t *testing.T) {
	p, server := startServer(t)
	runTasks(p, 500, func() {})
	source := attach(t)
	if info := source.Info(); info.Kind != sample.Remote || info.PID != os.Getpid() || info.Capabilities != (sample.Capabilities{}) {
		t.Errorf("info = %+v", info)
	}
	first := sourcetest.WaitForSample(t, source, "a sample", func(*sample.Sample) bool { return true })
	if first.Pools[0].Tasks != (sample.Tasks{}) || len(first.Steals)+len(first.Events) != 0 {
		t.Errorf("the first sample includes activity from before attaching: %+v", first)
	}
	runTasks(p, 20, func() { time.Sleep(2 * time.Millisecond) })
	s := sourcetest.WaitForSample(t, source, "20 tasks", func(s *sample.Sample) bool { return s.Loads[0].Tasks.Completed == 20 })
	if load := s.Loads[0]; load.Name != "api" || load.Tasks.Submitted != 20 || load.Run.Quantile(0.5) < 1.9e6 {
		t.Errorf("load = %+v", load)
	}
	_ = server.Close()
	if _, err := source.Next(t.Context(), time.Hour); !errors.Is(err, io.EOF) {
		t.Errorf("after the server closed: %v", err)
	}
	if _, err := remote.Attach(t.Context(), os.Getpid()); !errors.Is(err, wire.ErrNoSocket) {
		t.Errorf("attaching after the server closed: %v", err)
	}
}

func TestCommandsNeedPermission(t *testing.T) {
	commands := map[Permission]sample.Command{
		AllowSettings:   {Type: sample.Set, Setting: setting.MaxThreads, Value: 7},
		AllowInjections: {Type: sample.Inject, Injection: sample.InjectBlock, CPU: sample.Unknown},
	}
	for _, given := range []Permission{0, AllowSettings, AllowInjections} {
		t.Run("", func(t *testing.T) {
			p, _ := startServer(t, given)
			source := attach(t)
			for needed, command := range commands {
				if err := source.Send(command); (err == nil) != (given == needed) {
					t.Errorf("with permission %d, %+v gives %v", given, command, err)
				}
			}
			if (p.Config().MaxThreads == 7) != (given == AllowSettings) || (p.Stats().Submitted == 1) != (given == AllowInjections) {
				t.Errorf("with permission %d: %+v, %+v", given, p.Config(), p.Stats())
			}
			for _, bad := range []sample.Command{{Pool: 9}, {Setting: 200}, {Value: -5}, {Type: sample.Inject, Injection: 99}, {Type: sample.SetQuota}, {Type: 200}} {
				if source.Send(bad) == nil {
					t.Errorf("%+v was accepted", bad)
				}
			}
		})
	}
}

func TestOnlyTheOwnerCanOpenTheSocket(t *testing.T) {
	_, server := startServer(t)
	path := server.socket.Addr().String()
	for _, name := range []string{path, filepath.Dir(path)} {
		if info, err := os.Lstat(name); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if _, err := Serve(Pools{"again": server.pools[0].pool}); err == nil {
		t.Error("a second server was started")
	}
	_ = server.Close()
	if _, err := os.Lstat(filepath.Dir(path)); err == nil {
		t.Error("the socket's directory exists after Close")
	}
}

func TestStalledClientBlocksNeitherPoolNorOtherClients(t *testing.T) {
	p, server := startServer(t)
	connection, err := wire.Dial(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	conn := wire.NewConn(connection)
	_ = conn.Send(wire.Request{Version: wire.Version})
	if _, err := conn.Receive[wire.Reply](wire.MaxReplyBytes); err != nil {
		t.Fatal(err)
	}
	// Unread replies fill the socket buffer, until the server's write blocks and then the client's.
	_ = connection.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
	for err == nil {
		err = conn.Send(wire.Request{Command: &sample.Command{}, RequestID: 1})
	}
	runTasks(p, 50_000, func() {})
	instrumented := server.pools[0]
	instrumented.mu.Lock()
	if instrumented.periodIndex == 0 {
		t.Error("every task is still being timed")
	}
	instrumented.mu.Unlock()
	sourcetest.WaitForSample(t, attach(t), "another client's sample", func(s *sample.Sample) bool { return len(s.Workers) > 0 })
	_ = server.Close()
	if len(instrumented.clients) != 0 {
		t.Errorf("%d clients remain after Close", len(instrumented.clients))
	}
}

func TestExcessClientReceivesError(t *testing.T) {
	startServer(t)
	for range maxClients {
		attach(t)
	}
	if _, err := remote.Attach(t.Context(), os.Getpid()); err == nil || !strings.Contains(err.Error(), "attached already") {
		t.Errorf("attaching beyond maxClients returned %v", err)
	}
}

func TestCollector(t *testing.T) {
	p, _ := startServer(t)
	runTasks(p, 3, func() {})
	collector := NewCollector(Pools{"a\"\xff": p})
	if problems, err := testutil.CollectAndLint(collector); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	const expected = `# HELP tpviz_pool_tasks_submitted_total Tasks submitted, the rejected included.
# TYPE tpviz_pool_tasks_submitted_total counter
tpviz_pool_tasks_submitted_total{pool="a\"` + "\ufffd" + `"} 3
`
	if err := testutil.CollectAndCompare(collector, strings.NewReader(expected), "tpviz_pool_tasks_submitted_total"); err != nil {
		t.Error(err)
	}
}

// BenchmarkWhileAttached reports the throughput of empty tasks with a client, relative to that without one.
func BenchmarkWhileAttached(b *testing.B) {
	p, _ := startServer(b)
	measureSubmits := func() time.Duration {
		start := time.Now()
		for range 3_000_000 {
			_ = p.Submit(func() {})
		}
		return time.Since(start)
	}
	var detachedTime, attachedTime time.Duration
	for b.Loop() {
		detachedTime += measureSubmits()
		source := attach(b)
		var reader sync.WaitGroup
		reader.Go(func() {
			for err := error(nil); err == nil; {
				_, err = source.Next(b.Context(), 100*time.Millisecond)
			}
		})
		attachedTime += measureSubmits()
		_ = source.Close()
		reader.Wait()
	}
	b.ReportMetric(float64(detachedTime)/float64(attachedTime), "x-unwatched")
}
