package process

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/internal/sys/threadwait"
)

const (
	maxScannedFDs       = 4096 // of one process; a listener is opened early, so its number is low
	maxFDScansPerSample = 32
	maxListenerCount    = 64
	unreadPeriod        = 500 * time.Millisecond
)

// processSockets is what is known of one process's sockets.
type processSockets struct {
	table              *socketTable // nil until the first scan, and if err is set
	listenerGeneration int          // the table's, at the last scan
	listenerInodes     []uint64
	err                error
}

// socketTables holds a table for each network namespace that the service is in.
type socketTables map[string]*socketTable

// update refreshes the tables, and finds the listeners of each process.
func (tables socketTables) update(processes []*trackedProcess) {
	scanCount := 0
	for _, p := range processes {
		if p.sockets.table == nil && p.sockets.err == nil {
			p.sockets.table, p.sockets.err = tables.open(p)
		}
		table := p.sockets.table
		if table == nil {
			continue
		}
		table.pid = p.threads[0].TID
		table.listenerCycle.run(10*time.Millisecond, table.readListeners)
		if p.sockets.listenerGeneration != table.listenerGeneration && scanCount < maxFDScansPerSample {
			p.scanListeners()
			scanCount++
		}
		if len(p.sockets.listenerInodes) > 0 && time.Since(table.connectionsReadTime) >= unreadPeriod {
			table.connectionCycle.run(0, table.readConnections)
		}
	}
}

func (tables socketTables) open(p *trackedProcess) (*socketTable, error) {
	namespace, err := os.Readlink(p.getPath("ns/net"))
	if err != nil {
		return nil, err
	}
	if tables[namespace] == nil {
		ownNamespace, _ := os.Readlink("/proc/self/ns/net")
		tables[namespace] = &socketTable{isOwnNamespace: namespace == ownNamespace}
	}
	return tables[namespace], nil
}

func (p *trackedProcess) scanListeners() {
	sockets := &p.sockets
	sockets.listenerGeneration, sockets.listenerInodes = sockets.table.listenerGeneration, nil
	fds, _ := procstat.ListNumberedEntries(p.getPath("fd"), maxScannedFDs)
	for _, fd := range fds {
		_, inode := p.readFDLink(fd)
		if _, isListener := sockets.table.listeners[inode]; isListener {
			sockets.listenerInodes = append(sockets.listenerInodes, inode)
		}
	}
}

// readFDLink returns what fd refers to, and its inode if that is a socket.
func (p *trackedProcess) readFDLink(fd int) (link string, socketInode uint64) {
	link, _ = os.Readlink(p.getPath("fd/" + strconv.Itoa(fd)))
	if digits, isSocket := strings.CutPrefix(link, "socket:["); isSocket {
		socketInode, _ = strconv.ParseUint(strings.TrimSuffix(digits, "]"), 10, 64)
	}
	return link, socketInode
}

// DescribeFD implements threadwait.Process.
func (p *trackedProcess) DescribeFD(fd int) threadwait.Descriptor {
	link, socketInode := p.readFDLink(fd)
	switch {
	case socketInode != 0 && p.sockets.table != nil:
		return p.sockets.table.describe(socketInode)
	case strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "/dev/"):
		return threadwait.Descriptor{Kind: threadwait.File, Name: link}
	}
	return threadwait.Descriptor{Name: link}
}

// ReadMemory implements threadwait.Process.
func (p *trackedProcess) ReadMemory(address uint64, buffer []byte) error {
	return p.memory.ReadMemory(address, buffer)
}

// listListeners returns the listeners that processes hold. Sockets with one address, as under
// SO_REUSEPORT, are summed.
func listListeners(processes []*trackedProcess) []sample.Listener {
	byAddress, isCounted := map[string]sample.Listener{}, map[uint64]bool{}
	for _, p := range processes {
		for _, inode := range p.sockets.listenerInodes {
			socket, isOpen := p.sockets.table.listeners[inode]
			if !isOpen || isCounted[inode] {
				continue
			}
			isCounted[inode] = true
			sum := byAddress[socket.Local]
			byAddress[socket.Local] = sample.Listener{
				Address: socket.Local, Unread: p.sockets.table.unreadCounts[socket.Local],
				OldestWait:       cmp.Or(p.sockets.table.getOldestWait(socket), sum.OldestWait),
				IsWaitLowerBound: sum.IsWaitLowerBound || p.sockets.table.isWaitLowerBound(socket),
				Queued:           sample.AddDelta(sum.Queued, 0, socket.Queued), BacklogLimit: sample.AddDelta(sum.BacklogLimit, 0, socket.BacklogLimit),
			}
		}
	}
	listeners := slices.SortedFunc(maps.Values(byAddress), func(a, b sample.Listener) int { return cmp.Compare(a.Address, b.Address) })
	return listeners[:min(len(listeners), maxListenerCount)]
}
