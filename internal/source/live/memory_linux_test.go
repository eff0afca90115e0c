package live

import (
	"os"
	"os/exec"
	"runtime/debug"
	"testing"
)

// With this setting, returned pages stay resident on Linux as they do on macOS.
const lazyFree = "madvdontneed=0"

func TestMemoryExcludesPagesReturnedToTheSystem(t *testing.T) {
	if os.Getenv("GODEBUG") != lazyFree {
		command := exec.Command(os.Args[0], "-test.run", t.Name())
		command.Env = append(os.Environ(), "GODEBUG="+lazyFree)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	const payloadBytes = 200 << 20
	new(taskMemory).newPayload(payloadBytes)
	debug.FreeOSMemory()
	if bytes := startSource(t, "[[load]]\nrate = 1\nsteps = [{ cpu = '1us' }]", Options{}).nextSample().Process.Memory; bytes <= 0 || bytes >= payloadBytes {
		t.Errorf("memory is %d bytes after %d were freed", bytes, payloadBytes)
	}
}
