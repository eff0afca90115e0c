package process

import (
	"github.com/tpviz/tpviz/internal/sys/procevents"
)

// maxPendingThreads bounds the threads whose exit event may have been lost.
const maxPendingThreads = 1 << 16

// shortLivedCounter counts the threads and processes that start and exit between two samples.
type shortLivedCounter struct {
	listener *procevents.Listener // nil if err is set
	err      error
	pending  map[int]string // by TID, the names of those that have started but are not in the table
}

func newShortLivedCounter() *shortLivedCounter {
	listener, err := procevents.Listen()
	return &shortLivedCounter{listener: listener, err: err, pending: map[int]string{}}
}

// update adds them to the created and exited counts of table's groups.
func (c *shortLivedCounter) update(tree *processTree, table *threadTable) {
	if c.listener == nil {
		return
	}
	for tid := range c.pending {
		if table.byTID[tid] != nil || len(c.pending) > maxPendingThreads {
			delete(c.pending, tid)
		}
	}
	for event, err := range c.listener.Read() {
		if err != nil {
			c.err = err
			continue
		}
		name, isPending := c.pending[event.TID]
		switch {
		case event.Kind == procevents.Started && table.byTID[event.TID] == nil:
			c.addIfDescendant(event, tree)
		case event.Kind == procevents.Renamed && isPending:
			c.pending[event.TID] = event.Name
		case event.Kind == procevents.Exited && isPending:
			delete(c.pending, event.TID)
			group := table.getGroup(groupKey{name: name})
			group.createdCount++
			group.exitedCount++
		}
	}
}

func (c *shortLivedCounter) addIfDescendant(event procevents.Event, tree *processTree) {
	creatorPID := event.PID
	if event.TID == event.PID {
		creatorPID = event.ParentPID
	}
	if creator := tree.byPID[creatorPID]; creator != nil {
		c.pending[event.TID] = creator.threads[0].Name
	} else if name, isPending := c.pending[creatorPID]; isPending {
		c.pending[event.TID] = name
	}
}

func (c *shortLivedCounter) close() {
	if c.listener != nil {
		c.listener.Close()
	}
}
