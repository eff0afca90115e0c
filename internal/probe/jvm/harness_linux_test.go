package jvm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

const (
	javaVariable = "TPVIZ_TEST_JAVA" // a path list of java executables, each with javac beside it
	jarDirectory = "/usr/share/java"
)

// serverJars are from Debian's libtomcat10-embed-java, libtomcat10-java, libjetty9-java and libhikaricp-java.
var serverJars = []string{
	"tomcat10-embed-core", "tomcat10-annotations-api", "jetty9-server", "jetty9-http", "jetty9-io", "jetty9-util",
	"servlet-api", "HikariCP", "slf4j-api", "slf4j-nop",
}

var commonOptions = []string{
	"-XX:-PrintWarnings", "-Xmx64m", "-Xmn4m", "-Xss256k", "-XX:TieredStopAtLevel=1", "-XX:+PerfDisableSharedMem", "-XX:+DisableAttachMechanism",
	"-XX:ParallelGCThreads=3", "-XX:ConcGCThreads=2", "--add-opens=java.base/java.lang=ALL-UNNAMED",
	"-Djava.util.concurrent.ForkJoinPool.common.parallelism=3",
	"-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1",
}

var classDirectory string

func TestMain(m *testing.M) {
	var err error
	classDirectory, err = os.MkdirTemp("", "tpviz-jvm-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(classDirectory)
	m.Run()
}

type jdk struct {
	javaPath     string
	majorVersion int
}

var versionPattern = regexp.MustCompile(`version "(\d+)`)

// runOnEachJDK runs test as a subtest for each JDK.
func runOnEachJDK(t *testing.T, test func(*testing.T, jdk)) {
	for _, current := range findJDKs(t) {
		t.Run(fmt.Sprint("jdk", current.majorVersion), func(t *testing.T) { test(t, current) })
	}
}

func findJDKs(tb testing.TB) (jdks []jdk) {
	tb.Helper()
	for _, path := range probetest.FindExecutables(tb, javaVariable, "javac") {
		javaPath := filepath.Join(filepath.Dir(path), "java")
		output, err := exec.Command(javaPath, "-fullversion").CombinedOutput()
		match := versionPattern.FindSubmatch(output)
		if err != nil || match == nil {
			tb.Fatalf("%s -fullversion: %v: %s", javaPath, err, output)
		}
		majorVersion, _ := strconv.Atoi(string(match[1]))
		jdks = append(jdks, jdk{javaPath, majorVersion})
	}
	return jdks
}

func getClassPath(tb testing.TB, program string) string {
	tb.Helper()
	paths := []string{classDirectory}
	if program != "Servers" {
		return classDirectory
	}
	for _, name := range serverJars {
		path := filepath.Join(jarDirectory, name+".jar")
		_, err := os.Stat(path)
		if err != nil && os.Getenv("CI") == "true" {
			tb.Fatal(err)
		}
		if err != nil {
			tb.Skip(err)
		}
		paths = append(paths, path)
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// compileProgram compiles once for all JDKs.
func (j jdk) compileProgram(tb testing.TB, program, classPath string) {
	tb.Helper()
	if _, err := os.Stat(filepath.Join(classDirectory, program+".class")); err == nil {
		return
	}
	output, err := exec.Command(filepath.Join(filepath.Dir(j.javaPath), "javac"), "-J-XX:TieredStopAtLevel=1", "--release", "17", "-proc:none",
		"-cp", classPath, "-d", classDirectory, "testdata/Harness.java", "testdata/"+program+".java").CombinedOutput()
	if err != nil {
		tb.Fatalf("compile %s: %v\n%s", program, err, output)
	}
}

// runningJVM is a program from testdata and its probe.
type runningJVM struct {
	*probetest.Program
	probe      probe.Probe
	schedStats map[int]string
}

// startJVM returns once the program has set itself up and run two garbage collections.
func (j jdk) startJVM(tb testing.TB, program string, options ...string) *runningJVM {
	tb.Helper()
	classPath := getClassPath(tb, program)
	j.compileProgram(tb, program, classPath)
	arguments := slices.Concat(commonOptions, options, []string{"-cp", classPath, program})
	command := exec.Command(j.javaPath, arguments...)
	command.Dir = tb.TempDir()
	running := &runningJVM{Program: probetest.StartProgram(tb, command), schedStats: map[int]string{}}
	running.collectGarbage(tb, 2)
	running.probe = probetest.Detect(tb, Detect, procmem.New(running.PID))
	return running
}

// collectGarbage returns the program's report after count collections.
func (r *runningJVM) collectGarbage(tb testing.TB, count int) map[string]int64 {
	tb.Helper()
	r.SendCommand(tb, strconv.Itoa(count))
	return r.ReadReport(tb)
}

// listThreads sets Unchanged as the attach source does.
func (r *runningJVM) listThreads(tb testing.TB) []probe.KernelThread {
	tb.Helper()
	threads := probetest.ListThreads(tb, r.PID)
	for index, thread := range threads {
		schedStat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/schedstat", r.PID, thread.TID))
		threads[index].Unchanged = err == nil && string(schedStat) == r.schedStats[thread.TID]
		r.schedStats[thread.TID] = string(schedStat)
	}
	return threads
}

func (r *runningJVM) readSnapshot(tb testing.TB) *probe.Snapshot {
	tb.Helper()
	return r.probe.ReadSnapshot(r.listThreads(tb), 0)
}

// waitForChecks returns the program's report once a snapshot passes checks.
func (r *runningJVM) waitForChecks(tb testing.TB, checks ...check) (report map[string]int64) {
	tb.Helper()
	probetest.WaitUntil(tb, func() error {
		report = r.collectGarbage(tb, 0)
		return runChecks(r.readSnapshot(tb), report, checks...)
	})
	return report
}
