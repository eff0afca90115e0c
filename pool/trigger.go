package pool

import (
	"context"
	"net"
	"syscall"
	"time"
)

// A trigger arranges for fire to be called on another goroutine, with nil if the task is to run.
type trigger func(fire func(error)) (stop func())

func (t trigger) apply(j *job) { j.ensureExtra().wait = &triggerWait{job: j, trigger: t} }

type delayOption time.Duration

func (o delayOption) apply(j *job) {
	j.ensureExtra().wait = &triggerWait{job: j, delay: time.Duration(o)}
}

// After queues the task once d has passed.
//
// Until its trigger fires, a task holds no worker and no queue capacity. It is accepted
// nonetheless, so Shutdown waits for it: end its context to cancel it. A task has one trigger.
func After(d time.Duration) Option { return delayOption(d) }

// AfterDone queues the task once signal is done. See [After].
func AfterDone(signal context.Context) Option {
	return trigger(func(fire func(error)) func() {
		stop := context.AfterFunc(signal, func() { fire(nil) })
		return func() { stop() }
	})
}

// AfterReceive queues the task once it has received from ch, or ch is closed. What it received
// is in *into, unless into is nil, even if the task is then cancelled. See [After].
func AfterReceive[T any](ch <-chan T, into *T) Option {
	return trigger(func(fire func(error)) func() {
		stopped := make(chan struct{})
		return startWatcher(fire, func() { close(stopped) }, func() error {
			select {
			case value := <-ch:
				if into != nil {
					*into = value
				}
			case <-stopped:
			}
			return nil
		})
	})
}

// Conn is a connection that can be watched, such as a *net.TCPConn or a *net.UnixConn.
type Conn interface {
	net.Conn
	syscall.Conn
}

// AfterReadable queues the task once reading from conn would not block. If conn is closed here, or
// its read deadline passes, the task is cancelled with that error. Cancelling the task clears the
// read deadline. See [After].
func AfterReadable(conn Conn) Option {
	return trigger(func(fire func(error)) func() {
		interrupted := false
		interrupt := func() { interrupted = conn.SetReadDeadline(time.Unix(1, 0)) == nil }
		stop := startWatcher(fire, interrupt, func() error {
			raw, err := conn.SyscallConn()
			if err != nil {
				return err
			}
			return raw.Read(newReadableCheck())
		})
		return func() {
			stop()
			if interrupted {
				_ = conn.SetReadDeadline(time.Time{})
			}
		}
	})
}

// startWatcher fires when wait returns. Its stop returns once wait has, interrupting it if necessary.
func startWatcher(fire func(error), interrupt func(), wait func() error) (stop func()) {
	returned := make(chan struct{})
	go func() {
		err := wait()
		close(returned)
		fire(err)
	}()
	return func() {
		select {
		case <-returned:
		default:
			interrupt()
			<-returned
		}
	}
}
