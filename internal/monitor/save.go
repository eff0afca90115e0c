package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
)

// save writes the current history on a new goroutine, so that playback requests do not block. An empty path
// selects an unused name.
func (m *Monitor) save(path string) {
	log, err := m.getLog()
	if err == nil && log.End == 0 {
		err = errors.New("there is no history yet")
	}
	if err != nil {
		m.notify("not saved: "+err.Error(), true)
		return
	}
	defaultPath := "tpviz-" + time.Now().Format("20060102-150405") + recording.Extension
	m.spawn(func() {
		savedPath, err := path, fs.ErrExist
		if path != "" {
			err = recording.Save(path, log)
		}
		for path == "" && errors.Is(err, fs.ErrExist) { // a concurrent save can take the name
			savedPath = recording.FindUnusedPath(defaultPath)
			err = recording.Save(savedPath, log)
		}
		switch {
		case errors.Is(err, fs.ErrExist):
			m.notify("not saved: "+path+" exists", true)
		case err != nil:
			m.notify(fmt.Sprint("not saved: ", cmp.Or(errors.Unwrap(err), err)), true)
		default:
			m.notify(fmt.Sprintf("saved %v to %s", (log.Newest-log.Oldest).Round(100*time.Millisecond), savedPath), false)
		}
	})
}
