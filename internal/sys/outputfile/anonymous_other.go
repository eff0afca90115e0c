//go:build !linux

package outputfile

import (
	"errors"
	"io/fs"
	"os"
)

func createAnonymous(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkAnonymous(*os.File, string) error { return errors.ErrUnsupported }
