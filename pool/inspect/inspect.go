// Package inspect exposes a program's pools to `tpviz attach` and to Prometheus.
//
// It measures nothing until a client attaches or scrapes, and a pool never blocks on a client.
package inspect

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/wire"
	"github.com/tpviz/tpviz/pool"
)

// Pools maps display names to a program's pools.
type Pools map[string]*pool.Pool

func (p Pools) listNames() []string { return slices.Sorted(maps.Keys(p)) }

// Permission allows an attached client to modify the pools.
type Permission uint8

// The permissions.
const (
	// AllowSettings lets a client change the pools' settings. Changes persist after it disconnects.
	AllowSettings Permission = iota + 1
	// AllowInjections lets a client submit tasks that block, compute, or kill their worker.
	AllowInjections
)

// maxClients is the maximum number of attached clients.
const maxClients = 8

// serving is set while this process has a Server, since a PID maps to one socket.
var serving atomic.Bool

// Server lets `tpviz attach` see a program's pools.
type Server struct {
	socket      *wire.Socket
	pools       []*instrumentedPool
	permissions []Permission
	clientCount atomic.Int32
	goroutines  sync.WaitGroup
	close       func() error

	mu          sync.Mutex
	connections map[net.Conn]bool // nil once closed
}

// Serve makes pools visible to `tpviz attach PID`, in the background. It listens on a Unix socket in the
// temporary directory, which only the program's user and root can open.
//
// While a client is attached, it uses each pool's TimeTasks. A process has one Server at a time.
func Serve(pools Pools, permissions ...Permission) (*Server, error) {
	s := &Server{permissions: slices.Clone(permissions), connections: map[net.Conn]bool{}}
	for _, name := range pools.listNames() {
		if pools[name] == nil {
			return nil, fmt.Errorf("inspect: pool %q is nil", name)
		}
		s.pools = append(s.pools, &instrumentedPool{name: name, pool: pools[name]})
	}
	if len(s.pools) == 0 {
		return nil, errors.New("inspect: there are no pools to serve")
	}
	if serving.Swap(true) {
		return nil, errors.New("inspect: this process is serving already; pass all its pools to one call of Serve")
	}
	var err error
	s.socket, err = wire.Listen()
	if err != nil {
		serving.Store(false)
		return nil, fmt.Errorf("inspect: %w", err)
	}
	s.close = sync.OnceValue(s.shutDown)
	s.goroutines.Go(s.acceptConnections)
	return s, nil
}

// Close disconnects every client and removes the socket. The pools keep running. It is idempotent.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	defer serving.Store(false)
	err := s.socket.Close()
	s.mu.Lock()
	for connection := range s.connections {
		_ = connection.Close()
	}
	s.connections = nil
	s.mu.Unlock()
	s.goroutines.Wait()
	return err
}

func (s *Server) acceptConnections() {
	for {
		connection, err := s.socket.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // probably a temporary lack of file descriptors
			time.Sleep(100 * time.Millisecond)
		case s.registerConnection(connection):
			s.goroutines.Go(func() { s.serveConnection(connection) })
		default:
			_ = connection.Close()
		}
	}
}

// registerConnection accepts more than maxClients connections, so that excess clients get an error message.
func (s *Server) registerConnection(connection net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connections == nil || len(s.connections) >= 2*maxClients {
		return false
	}
	s.connections[connection] = true
	return true
}

func (s *Server) serveConnection(connection net.Conn) {
	const handshakeTimeout = 10 * time.Second
	_ = connection.SetReadDeadline(time.Now().Add(handshakeTimeout))
	isOverLimit := s.clientCount.Add(1) > maxClients
	wire.Serve(wire.NewConn(connection), func() (sample.Source, error) {
		if isOverLimit {
			return nil, fmt.Errorf("the maximum of %d clients are attached already", maxClients)
		}
		_ = connection.SetReadDeadline(time.Time{})
		return newClientSource(s.pools, s.permissions)
	})
	s.clientCount.Add(-1)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, connection)
}
