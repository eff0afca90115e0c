package hotspot

import (
	"strings"
	"testing"
)

func TestResolveLayoutNamesWhatIsMissing(t *testing.T) {
	_, err := vmStructs{"CompressedOops::_narrow_oop._base": 1}.resolveLayout()
	if err == nil || !strings.Contains(err.Error(), "JavaThread::_threadObj") || strings.Contains(err.Error(), "CompressedOops::_base") {
		t.Errorf("error = %v, expected it to name only members that are missing under all of their names", err)
	}
}
