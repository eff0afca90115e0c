package recording

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/outputfile"
)

// FindUnusedPath returns path if no file has that name, and otherwise the first free of NAME-2.EXT, NAME-3.EXT...
func FindUnusedPath(path string) string {
	ext := filepath.Ext(path)
	for name, n := path, 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ext), n, ext)
	}
}

// Create starts a recording at path, with the errors of outputfile.Create. An existing file stays
// intact until the first samples are stored; from then on the new recording survives a crash.
func Create(path string, info sample.Info, overwrite bool) (*Writer, error) {
	file, err := outputfile.Create(path, overwrite)
	if err != nil {
		return nil, err
	}
	if !file.ReplacesFile() {
		if err := file.Commit(); err != nil {
			_ = file.Close()
			return nil, err
		}
	}
	w := newWriter(file, info, file.Commit)
	w.Path = path
	return w, nil
}

// Save writes all of t to a new file at path. After a failure there is no file.
func Save(path string, log *SampleLog) error {
	file, err := outputfile.Create(path, false)
	if err != nil {
		return err
	}
	err = NewWriter(nopCloser{file}, log.Info).Copy(log)
	if err == nil {
		err = file.Commit()
	}
	return cmp.Or(err, file.Close())
}

// nopCloser keeps its file open after the Writer is closed.
type nopCloser struct{ *outputfile.File }

func (nopCloser) Close() error { return nil }
