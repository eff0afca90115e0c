package cgroup

import (
	"io/fs"
	"os"
	"strings"
)

// maxOpenFileCount limits the descriptors that a changeDetector keeps.
const maxOpenFileCount = 4096

// changeDetector compares small files with their previous content. It keeps them open, because
// opening a cgroup file costs several times as much as reading it.
type changeDetector struct {
	root      fs.FS
	freeCount int // how many more files may stay open
	current   map[string]watchedFile
	previous  map[string]watchedFile // of the previous scan, and not yet read in this one
	buffer    [1024]byte
}

type watchedFile struct {
	file    *os.File // nil if it is not kept open
	content string   // "" if it is unreadable
}

func newChangeDetector(root fs.FS) *changeDetector {
	return &changeDetector{
		root: root, freeCount: min(maxOpenFileCount, readOpenFileLimit()/2),
		current: map[string]watchedFile{}, previous: map[string]watchedFile{},
	}
}

// hasChanged reports whether the file at path differs from the previous scan, or was not read in it.
func (d *changeDetector) hasChanged(path string) bool {
	w, wasRead := d.previous[path]
	delete(d.previous, path)
	content := ""
	if w.file != nil {
		n, _ := w.file.ReadAt(d.buffer[:], 0)
		content = string(d.buffer[:n])
	}
	if content == "" { // not open yet, or its group was removed and perhaps recreated
		d.close(w)
		w.file, content = d.open(strings.TrimPrefix(path, "/"))
	}
	d.current[path] = watchedFile{w.file, content}
	return !wasRead || content != w.content
}

func (d *changeDetector) open(name string) (kept *os.File, content string) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, ""
	}
	n, _ := file.Read(d.buffer[:])
	if kept, ok := file.(*os.File); ok && d.freeCount > 0 {
		d.freeCount--
		return kept, string(d.buffer[:n])
	}
	_ = file.Close()
	return nil, string(d.buffer[:n])
}

func (d *changeDetector) close(w watchedFile) {
	if w.file != nil {
		_ = w.file.Close()
		d.freeCount++
	}
}

// endScan closes the files that were not read since its last call.
func (d *changeDetector) endScan() {
	for _, w := range d.previous {
		d.close(w)
	}
	clear(d.previous)
	d.previous, d.current = d.current, d.previous
}
