package outputfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// openLocked opens path for writing; of flags, only os.O_EXCL applies. The share mode is the lock:
// it allows readers and a rename, but no second writer.
func openLocked(path string, flags int, _ fs.FileMode) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	disposition := uint32(windows.OPEN_EXISTING)
	if flags&os.O_EXCL != 0 {
		disposition = windows.CREATE_NEW
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE,
		nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// replaceAndUnlock renames source to destination. It closes previous, the file that was there,
// first, because MoveFileEx does not replace an open file.
func replaceAndUnlock(source, destination string, previous *os.File) error {
	_ = previous.Close()
	return os.Rename(source, destination)
}

// copyOwner does nothing: a new file inherits the access list of its directory.
func copyOwner(*os.File, fs.FileInfo) {}
